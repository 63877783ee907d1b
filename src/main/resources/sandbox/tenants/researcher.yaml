# A tenant with few rights, to try what such a user sees.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: researcher
  namespace: research
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: researcher
  namespace: research
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
  - kind: ServiceAccount
    name: researcher
    namespace: research
