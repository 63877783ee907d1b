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
    resources: [gpuclaims, gpugangs, gpuquotas]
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
# May open the UI, and run `berth status`, `why`, `plan` and `usage`. All show every tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-viewer
rules:
  - apiGroups: [berth.dev]
    resources: [console]
    verbs: [get]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpubudgets, gpuclaims, gpugangs, gpupreemptions, gpuquotas, gpuusages]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims, resourcequotas, limitranges]
    verbs: [list]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-mix]
    verbs: [get]
  - apiGroups:
      [apps, batch, storage.k8s.io, scheduling.k8s.io, kubevirt.io, kueue.x-k8s.io, scheduling.run.ai,
       jobset.x-k8s.io, leaderworkerset.x-k8s.io, kubeflow.org, nvidia.com, ray.io, node.k8s.io]
    resources:
      [statefulsets, jobs, storageclasses, priorityclasses, virtualmachines, virtualmachineinstances,
       workloads, podgroups, bindrequests, jobsets, leaderworkersets, pytorchjobs, tfjobs, xgboostjobs,
       paddlejobs, jaxjobs, mpijobs, clusterpolicies, csinodes, csidrivers, csistoragecapacities,
       volumeattachments, deployments, cronjobs, rayclusters, runtimeclasses]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules]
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
{{- if include "berth.enforces" . }}
---
# Passes the admission policies: may remove Berth's gate, and edit what Berth writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-admin
rules:
  - apiGroups: [berth.dev]
    resources: [placements]
    verbs: [manage]
{{- with .Values.adminGroup }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-admin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-admin}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: {{ quote . }}}
{{- end }}
{{- end }}
