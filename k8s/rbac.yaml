apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
rules:
  # What placement decides on.
  - apiGroups: [""]
    resources: [nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  # Patch labels, pins and ungates. Delete is for reservation pods, sharers of
  # a lost GPU, and refused pods that a controller will make again.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # The two maps that tell a sharer its GPU.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpubudgets]
    verbs: [get, list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpuclasses/status, gpubudgets/status, gpuclaims/status]
    verbs: [patch]
  # Create and delete are for the claims of VMs' templates. policies.yaml asks
  # for "manage" before anyone may set what Berth sets on a claim.
  - apiGroups: [berth.dev]
    resources: [gpuclaims]
    verbs: [get, list, watch, create, patch, delete, manage]
  - apiGroups: [berth.dev]
    resources: [gpugangs]
    verbs: [get, list, watch, create, update, delete]
  # To sign people in to the UI.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # What makes gangs.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [podgroups]
    verbs: [list, watch]
  # KAI's BindRequests, and what a bind writes.
  - apiGroups: [scheduling.run.ai]
    resources: [bindrequests]
    verbs: [list, watch, delete]
  - apiGroups: [scheduling.run.ai]
    resources: [bindrequests/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [persistentvolumes, persistentvolumeclaims]
    verbs: [get, patch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims/status, resourceclaims/binding]
    verbs: [update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [2ad35f9c.kai.scheduler]
    verbs: [get, list, watch, patch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  # To notice when these custom kinds come and go.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts, virtualmachines, virtualmachineinstances]
    verbs: [get, list, watch]
  # To note on a VM the nodes that its next claims avoid.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [patch]
  # For a VMI that has not started and is pinned to a node that its claim leaves.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [delete]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # To add the resources of GPUClasses to the webhook's match condition.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [patch]
  # Read before a refused pod is deleted, to see that it will be replaced.
  - apiGroups: [apps]
    resources: [replicasets, statefulsets, daemonsets]
    verbs: [get]
  - apiGroups: [""]
    resources: [replicationcontrollers]
    verbs: [get]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth
subjects:
  - kind: ServiceAccount
    name: berth
    namespace: berth-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-mix]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: berth-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth
subjects:
  - kind: ServiceAccount
    name: berth
    namespace: berth-system
---
# Berth creates pods in the reservation namespace and nowhere else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: kai-resource-reservation
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: kai-resource-reservation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth
subjects:
  - kind: ServiceAccount
    name: berth
    namespace: berth-system
---
# `berth agent` runs as this account and writes its GPU's id on its own pod.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kai-resource-reservation
  namespace: kai-resource-reservation
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-agent
  namespace: kai-resource-reservation
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-agent
  namespace: kai-resource-reservation
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: berth-agent
subjects:
  - kind: ServiceAccount
    name: kai-resource-reservation
    namespace: kai-resource-reservation
---
# Whoever may edit a namespace may order and give up claims in it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuclaims]
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [berth.dev]
    resources: [gpuclaims, gpugangs]
    verbs: [get, list, watch]
---
# Classes are the catalogue that tenants order from.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-catalogue
rules:
  - apiGroups: [berth.dev]
    resources: [gpuclasses]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-catalogue
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: berth-catalogue
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
---
# May open the UI, and run `berth status`, `why` and `plan`. Both show every tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-viewer
rules:
  - apiGroups: [berth.dev]
    resources: [console]
    verbs: [get]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpubudgets, gpuclaims, gpugangs]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-mix]
    verbs: [get]
  - apiGroups:
      [apps, batch, storage.k8s.io, scheduling.k8s.io, kubevirt.io, kueue.x-k8s.io, scheduling.run.ai,
       jobset.x-k8s.io, leaderworkerset.x-k8s.io, kubeflow.org]
    resources:
      [statefulsets, jobs, storageclasses, priorityclasses, virtualmachines, virtualmachineinstances,
       workloads, podgroups, bindrequests, jobsets, leaderworkersets, pytorchjobs, tfjobs, xgboostjobs,
       paddlejobs, jaxjobs, mpijobs]
    verbs: [list]
---
# May open the UI and act in it: what-if, sync and retry.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-operator
rules:
  - apiGroups: [berth.dev]
    resources: [console]
    verbs: [get, update]
