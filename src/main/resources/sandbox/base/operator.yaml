# The account that the sandbox's link signs in as.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandbox-operator
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-operator
subjects:
  - kind: ServiceAccount
    name: sandbox-operator
    namespace: berth-system
