{{- if include "berth.enforces" . }}
# The API server enforces these itself, so they hold while Berth is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "berth.tenants" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        # A write to the status can change labels and annotations too.
        resources: [pods, pods/status]
  # Most writes stop here, which costs the API server a quarter of the rest. One of
  # Berth's own goes on only if it is a release that another webhook has altered.
  matchConditions:
    - name: may-matter
      expression: >-
        request.userInfo.username == 'system:serviceaccount:berth-system:berth' ?
          oldObject != null && oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/placement')
          && [object.metadata.?annotations.orValue({})].exists(marks,
            object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/placement') ?
              marks[?'berth.dev/charge'] != oldObject.metadata.?annotations[?'berth.dev/charge'] :
            !('berth.dev/charge' in marks)
            || ['gpu-fraction', 'gpu-memory', 'gpu-fraction-num-devices', 'berth.dev/claims'].exists(k,
              marks[?k] != oldObject.metadata.?annotations[?k])
            || ('berth.dev/node' in marks ?
              !object.spec.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([]).exists(
                term, term.?matchFields.orValue([]).exists(field, marks['berth.dev/node'] in field.values))
              || ('gpu-fraction' in marks || 'gpu-memory' in marks)
                && !object.metadata.?labels.orValue({}).exists(k, k.startsWith('runai-gpu-group')) :
              object.spec.schedulerName == 'default-scheduler' && !marks['berth.dev/charge'].startsWith('[{"claim"'))) :
        (oldObject == null ?
          ['berth.dev/node', 'berth.dev/charge', 'berth.dev/released-for', 'berth.dev/released-at', 'berth.dev/term', 'berth.dev/hold'].exists(k, k in object.metadata.?annotations.orValue({}))
            || object.metadata.?labels.orValue({}).exists(k, k.startsWith('runai-gpu-group'))
            || !object.metadata.?annotations[?'runai/shared-gpu-configmap'].orValue('-shared-gpu').endsWith('-shared-gpu')
            || object.spec.?priorityClassName.orValue('').startsWith('berth') :
          object.metadata.?annotations != oldObject.metadata.?annotations
              && [object, oldObject].exists(pod, pod.metadata.?annotations.orValue({}).exists(k,
                k.startsWith('berth.dev/') || k.startsWith('gpu-') || k.startsWith('runai/') || k == 'mps'))
            || object.metadata.?labels != oldObject.metadata.?labels
              && [object, oldObject].exists(pod, pod.metadata.?labels.orValue({}).exists(k, k.startsWith('runai-gpu-group')))
            || object.spec.?schedulingGates != oldObject.spec.?schedulingGates
            || object.?status.?conditions.orValue([]).filter(c, c.type == 'berth.dev/Waiting') !=
              oldObject.?status.?conditions.orValue([]).filter(c, c.type == 'berth.dev/Waiting'))
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
    {{- include "berth.binder" . | nindent 4 }}
    - name: marks
      expression: object.metadata.?annotations.orValue({})
    - name: oldMarks
      expression: "oldObject == null ? {} : oldObject.metadata.?annotations.orValue({})"
    - name: labels
      expression: object.metadata.?labels.orValue({})
    - name: oldLabels
      expression: "oldObject == null ? {} : oldObject.metadata.?labels.orValue({})"
    - name: wasGated
      expression: oldObject != null && oldObject.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/placement')
    - name: resized
      expression: >-
        variables.wasGated
        && ['gpu-fraction', 'gpu-memory', 'gpu-fraction-num-devices'].exists(k, variables.marks[?k] != variables.oldMarks[?k])
  validations:
    - expression: request.userInfo.username != 'system:serviceaccount:berth-system:berth'
      message: >-
        another admission webhook has altered this release; it must leave alone the gate berth.dev/placement,
        the node affinity, the labels runai-gpu-group, and the annotations berth.dev/* and gpu-*
    - expression: >-
        !variables.wasGated || object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'berth.dev/placement')
        || variables.trusted
      message: only Berth may remove the gate berth.dev/placement
    - expression: >-
        ['berth.dev/node', 'berth.dev/charge', 'berth.dev/released-for', 'berth.dev/released-at', 'berth.dev/term', 'berth.dev/hold'].all(k,
          variables.marks[?k] == variables.oldMarks[?k]) || variables.trusted
      message: only Berth may set or change the annotations berth.dev/node, charge, released-for, released-at, term and hold
    - expression: >-
        variables.labels.all(k, !k.startsWith('runai-gpu-group') || variables.labels[?k] == variables.oldLabels[?k])
        && variables.oldLabels.all(k, !k.startsWith('runai-gpu-group') || k in variables.labels)
        || variables.trusted || variables.binder
      message: only Berth may set or change the labels runai-gpu-group
    - expression: >-
        oldObject == null || variables.wasGated
        || ['gpu-fraction', 'gpu-memory', 'gpu-fraction-num-devices', 'gpu-fraction-container-name',
            'runai/shared-gpu-configmap'].all(k, variables.marks[?k] == variables.oldMarks[?k])
      message: a pod's share of a GPU cannot change once it has been placed; create the pod again
    - expression: >-
        !variables.wasGated
        || (!variables.resized || ['gpu-fraction', 'gpu-memory'].exists(k, k in variables.oldMarks))
          && ['gpu-fraction-container-name', 'runai/shared-gpu-configmap'].all(k, variables.marks[?k] == variables.oldMarks[?k])
      message: only the size of a waiting pod's share can change; create the pod again
    - expression: "!variables.resized || !('gpu-fraction' in variables.marks && 'gpu-memory' in variables.marks)"
      message: the annotations gpu-fraction and gpu-memory are both set; only one of them is allowed
    - expression: >-
        !variables.resized || [variables.marks[?'gpu-fraction'].orValue('0.5')].all(v, size(v) <= 40
          && v.matches('^[+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]{1,2})?$') && double(v) > 0.0 && double(v) < 1.0)
      message: the annotation gpu-fraction must be a decimal above 0 and below 1, such as 0.5
    - expression: >-
        !variables.resized || [variables.marks[?'gpu-memory'].orValue('1')].all(v,
          v.matches('^[0-9]{1,18}$') && int(v) >= 1 && int(v) <= 1073741824)
      message: the annotation gpu-memory must be a whole number of MiB from 1 to 1073741824, such as 2000
    - expression: >-
        !variables.resized || [variables.marks[?'gpu-fraction-num-devices'].orValue('1')].all(v,
          v.matches('^[0-9]{1,18}$') && int(v) >= 1 && int(v) <= 1024)
      message: the annotation gpu-fraction-num-devices must be a whole number from 1 to 1024
    - expression: >-
        oldObject == null || !variables.resized && variables.marks[?'mps'] == variables.oldMarks[?'mps']
        || ['gpu-fraction', 'gpu-memory'].exists(k, k in variables.marks)
        || !('gpu-fraction-num-devices' in variables.marks) && variables.marks[?'mps'].orValue('') != 'true'
      message: the annotations gpu-fraction-num-devices and mps need gpu-fraction or gpu-memory beside them
    - expression: >-
        oldObject == null || variables.marks[?'berth.dev/claims'] == variables.oldMarks[?'berth.dev/claims']
      message: the annotation berth.dev/claims is fixed when a pod or VMI is created
    - expression: >-
        oldObject == null || ['berth.dev/preemptible', 'berth.dev/movable', 'berth.dev/run-time'].all(k,
          variables.marks[?k] == variables.oldMarks[?k])
      message: the annotations berth.dev/preemptible, movable and run-time are fixed when a pod is created
    # The policy below knows a GPU's ConfigMaps by this ending.
    - expression: >-
        oldObject != null || variables.marks[?'runai/shared-gpu-configmap'].orValue('-shared-gpu').endsWith('-shared-gpu')
        || variables.trusted
      message: the annotation runai/shared-gpu-configmap must end in -shared-gpu; leave it out to have it set
    - expression: >-
        oldObject != null || !(object.spec.?priorityClassName.orValue('') in ['berth', 'berth-reservation'])
      message: the priority classes berth and berth-reservation are for Berth's own pods
    - expression: >-
        request.?subResource.orValue('') != 'status' || 'system:nodes' in request.userInfo.?groups.orValue([])
        || object.status.?conditions.orValue([]).filter(c, c.type == 'berth.dev/Waiting') ==
          oldObject.status.?conditions.orValue([]).filter(c, c.type == 'berth.dev/Waiting')
        || variables.trusted
      message: only Berth may change the condition berth.dev/Waiting
---
{{ include "berth.binding" "berth-pods" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-gpu-maps
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "berth.tenants" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [configmaps]
  matchConditions:
    - name: names-a-gpu
      expression: >-
        request.userInfo.username != 'system:serviceaccount:berth-system:berth'
        && object.metadata.name.matches('-shared-gpu-i?[0-9]+(-evar)?$')
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
    {{- include "berth.binder" . | nindent 4 }}
  validations:
    - expression: >-
        oldObject != null && object.?data == oldObject.?data && object.?immutable == oldObject.?immutable
        || variables.trusted || variables.binder
      message: only Berth may write the ConfigMaps that tell a pod its GPU
---
{{ include "berth.binding" "berth-gpu-maps" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-statuses
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [berth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [gpuclaims/status, gpuclasses/status, gpubudgets/status, gpugangs, gpupreemptions, gpuquotas, gpuusages]
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
  validations:
    # The garbage collector edits a GPUGang's metadata.
    - expression: >-
        request.resource.resource in ['gpugangs', 'gpupreemptions', 'gpuquotas', 'gpuusages'] && oldObject != null
          && dyn(object).?status == dyn(oldObject).?status && dyn(object).?spec == dyn(oldObject).?spec
        || variables.trusted
      messageExpression: >-
        request.resource.resource == 'gpuclaims' ? "only Berth may change a claim's status" : 'only Berth may write this'
---
{{ include "berth.binding" "berth-statuses" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-claims
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [berth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [gpuclaims]
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
    - name: finalizers
      expression: >-
        object.metadata.?finalizers.orValue([]).filter(f, !(f in ['orphan', 'foregroundDeletion']))
    - name: oldFinalizers
      expression: >-
        oldObject == null ? [] :
        oldObject.metadata.?finalizers.orValue([]).filter(f, !(f in ['orphan', 'foregroundDeletion']))
  validations:
    - expression: >-
        object.metadata.?labels[?'berth.dev/template-claim'].orValue('') ==
        (oldObject == null ? '' : oldObject.metadata.?labels[?'berth.dev/template-claim'].orValue(''))
        || variables.trusted
      message: only Berth may set the label berth.dev/template-claim
    - expression: variables.finalizers == variables.oldFinalizers || variables.trusted
      message: only Berth may change a claim's finalizers
---
{{ include "berth.binding" "berth-claims" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-classes
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [berth.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [gpuclasses]
  matchConditions:
    - name: is-protected
      expression: "'berth.dev/class-protection' in oldObject.metadata.?finalizers.orValue([])"
  validations:
    - expression: >-
        object.spec.vendor == oldObject.spec.vendor && object.spec.model == oldObject.spec.model
        && object.spec.?profile == oldObject.spec.?profile && object.spec.?memory == oldObject.spec.?memory
        && object.spec.?maxCount == oldObject.spec.?maxCount
      message: vendor, model, profile, memory and maxCount cannot change, since claims were ordered on them; make a new class
---
{{ include "berth.binding" "berth-classes" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-vms
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [kubevirt.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [virtualmachines, virtualmachineinstances]
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
  validations:
    - expression: >-
        request.resource.resource == 'virtualmachines'
        || object.metadata.?annotations[?'berth.dev/claims'] == oldObject.metadata.?annotations[?'berth.dev/claims']
      message: the annotation berth.dev/claims is fixed when a pod or VMI is created
    # Replacing a VM with its manifest drops the annotation, which is harmless.
    - expression: >-
        !object.metadata.?annotations[?'berth.dev/rejected-nodes'].hasValue()
        || object.metadata.?annotations[?'berth.dev/rejected-nodes'] == oldObject.metadata.?annotations[?'berth.dev/rejected-nodes']
        || variables.trusted
      message: only Berth may set the annotation berth.dev/rejected-nodes
---
{{ include "berth.binding" "berth-vms" }}
---
# Berth binds nothing while this Lease is held in any namespace, and the role edit may write Leases.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-binder-lease
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [leases]
        resourceNames: [2ad35f9c.kai.scheduler]
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
    {{- include "berth.binder" . | nindent 4 }}
  validations:
    - expression: variables.trusted || variables.binder
      message: only a binder may hold the Lease of KAI's binder
---
{{ include "berth.binding" "berth-binder-lease" }}
{{- end }}
