{{- if include "berth.enforces" . }}
# A leader that was paused can still have a write on its way. Each decision
# carries its leader's term, and one from before the Lease's term is refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-term
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
      - apiGroups: [berth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [gpugangs, gpuclaims/status]
  variables:
    - name: claim
      expression: request.resource.resource == 'gpuclaims'
    - name: term
      expression: >-
        variables.claim ? dyn(object).?status.?term.orValue(0) :
        int(object.metadata.?annotations[?'berth.dev/term'].orValue('0'))
    # Others edit these objects too, and leave the term of the last decision on them.
    - name: decides
      expression: >-
        oldObject == null ? request.resource.resource == 'gpugangs' || has(dyn(object).spec.nodeName) :
        request.resource.resource == 'pods' ?
          object.metadata.?annotations[?'berth.dev/term'] != oldObject.metadata.?annotations[?'berth.dev/term']
          || !oldObject.metadata.?annotations[?'berth.dev/charge'].hasValue()
            && object.metadata.?annotations[?'berth.dev/charge'].hasValue() :
        variables.claim ? dyn(object).?status.?phase != dyn(oldObject).?status.?phase
          || dyn(object).?status.?nodeName != dyn(oldObject).?status.?nodeName
          || dyn(object).?status.?attachedTo != dyn(oldObject).?status.?attachedTo :
        dyn(object).?status != dyn(oldObject).?status
  validations:
    - expression: >-
        !variables.decides || variables.term == 0 || variables.term >= params.spec.?leaseTransitions.orValue(0)
      message: this was decided by a leader of Berth whose term has ended
      reason: Forbidden
---
{{ include "berth.binding" "berth-term" }}
  paramRef:
    name: berth
    namespace: {{ dig "leaderElection" "namespace" "berth-system" .Values.settings }}
    parameterNotFoundAction: Allow
{{- end }}
