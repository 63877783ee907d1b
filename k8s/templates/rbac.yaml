apiVersion: v1
kind: ServiceAccount
metadata:
  name: berth
  namespace: berth-system
---
# What decisions rest on. It is all that observing needs.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-reader
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims, resourcequotas, limitranges]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list, watch]
  # For gpuDrivers.
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpubudgets, gpuclaims, gpugangs, gpupreemptions, gpuquotas, gpuusages]
    verbs: [get, list, watch]
  # For What if in the UI.
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts, virtualmachines, virtualmachineinstances]
    verbs: [get, list, watch]
  # To name a sharer's GPU as the GPU Operator's runtime expects.
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [podgroups, bindrequests]
    verbs: [list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [2ad35f9c.kai.scheduler]
    verbs: [list, watch]
  # What makes gangs, rollouts and successors.
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [statefulsets, deployments]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [get, list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [get, list, watch]
  # To notice when these custom kinds come and go.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  # To sign people in to the UI. Nothing is stored.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-reader}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-reader
  namespace: berth-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-mix]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-reader
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-reader}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
{{- if include "berth.enforces" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth
rules:
  # Patch labels, pins and ungates. Delete is for reservation pods, sharers of
  # a lost GPU, victims, and refused pods that a controller will make again.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch, delete]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  # For the sharers of a GPU whose node is drained, and for pods that are moved.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  {{- with concat (.Values.securityContextConstraints | default list) ((include "berth.platform" . | fromYaml).securityContextConstraints | default list) | uniq }}
  # OpenShift admits a pod again when Berth releases it.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: {{ toJson . }}
    verbs: [use]
  {{- end }}
  # The two maps that tell a sharer its GPU.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [berth.dev]
    resources: [gpuclasses, gpuclasses/status, gpubudgets/status, gpuclaims/status]
    verbs: [patch]
  # Create and delete are for the claims of VMs' templates.
  - apiGroups: [berth.dev]
    resources: [gpuclaims]
    verbs: [create, patch, delete]
  - apiGroups: [berth.dev]
    resources: [gpugangs, gpupreemptions, gpuusages]
    verbs: [create, update, delete]
  - apiGroups: [berth.dev]
    resources: [gpuquotas]
    verbs: [create, patch, delete]
  # To note on a VM the nodes that its next claims avoid.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachines]
    verbs: [patch]
  # For a VMI that has not started and is pinned to a node that its claim leaves.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [delete]
  {{- if ne (dig "autoscaling" "provider" "none" .Values.settings) "none" }}
  # To keep the autoscaler from removing a node, or from counting on its held GPUs.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  {{- end }}
  # Read before a refused pod is deleted, to see that it will be replaced.
  - apiGroups: [""]
    resources: [nodes, replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [replicasets, daemonsets]
    verbs: [get]
  # Read before a pod whose claim was replaced is deleted.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  # To find the workload that a user wrote, and the priority that its label for KAI names.
  - apiGroups: [ray.io]
    resources: [rayjobs, rayservices]
    verbs: [get]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get]
  # To see whether another installation leads.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth]
    verbs: [get]
  # To keep the caBundle and the match condition true.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [berth]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: berth-system
rules:
  # A create cannot be limited to one name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [berth-webhook]
    verbs: [list, watch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [berth-mix]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: berth-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-election
  namespace: {{ dig "leaderElection" "namespace" "berth-system" .Values.settings }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-election
  namespace: {{ dig "leaderElection" "namespace" "berth-system" .Values.settings }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-election}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
# Berth creates pods in the reservation namespace and nowhere else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth
  namespace: {{ .Values.settings.reservation.namespace }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
  # For shared GPUs and placeholders that ask for DRA devices.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [create]
  # This namespace is those pods' controller, which a drain asks for.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth
  namespace: {{ .Values.settings.reservation.namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
---
# `berth agent` and KAI's reservation image write their GPU's id on their own pod.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: berth-agent
  namespace: {{ .Values.settings.reservation.namespace }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: berth-agent
  namespace: {{ .Values.settings.reservation.namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: berth-agent}
subjects:
  - {kind: ServiceAccount, name: {{ .Values.settings.reservation.serviceAccount }}, namespace: {{ .Values.settings.reservation.namespace }}}
{{- if dig "binder" "enabled" true .Values.settings }}
---
# KAI's BindRequests, and what a bind writes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-binder
rules:
  - apiGroups: [scheduling.run.ai]
    resources: [bindrequests]
    verbs: [delete]
  - apiGroups: [scheduling.run.ai]
    resources: [bindrequests/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [pods/binding]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods/finalizers]
    verbs: [update]
  # To add HAMi-core's memory limit.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [patch]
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
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: berth-binder
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-binder}
subjects:
  - {kind: ServiceAccount, name: berth, namespace: berth-system}
{{- end }}
{{- end }}
