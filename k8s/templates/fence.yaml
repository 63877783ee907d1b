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
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system]}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
      - apiGroups: [berth.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [gpugangs, gpupreemptions, gpuclaims/status]
  # The whole test is here, where it costs the API server a third of what a validation does.
  # Others edit these objects too, and leave the term of the last decision on them.
  matchConditions:
    - name: is-late
      expression: >-
        [request.resource.resource == 'gpuclaims' ? dyn(object).?status.?term.orValue(0) :
          int(object.metadata.?annotations[?'berth.dev/term'].orValue('0'))
        ].exists(term, term > 0 && term < params.spec.?leaseTransitions.orValue(0)) && (
          oldObject == null ? request.resource.resource in ['gpugangs', 'gpupreemptions'] || has(dyn(object).spec.nodeName) :
          request.resource.resource == 'pods' ?
            object.metadata.?annotations[?'berth.dev/term'] != oldObject.metadata.?annotations[?'berth.dev/term']
            || !oldObject.metadata.?annotations[?'berth.dev/charge'].hasValue()
              && object.metadata.?annotations[?'berth.dev/charge'].hasValue() :
          request.resource.resource == 'gpuclaims' ?
            dyn(object).?status.?phase != dyn(oldObject).?status.?phase
            || dyn(object).?status.?nodeName != dyn(oldObject).?status.?nodeName
            || dyn(object).?status.?attachedTo != dyn(oldObject).?status.?attachedTo :
          dyn(object).?status != dyn(oldObject).?status || dyn(object).?spec != dyn(oldObject).?spec)
  validations:
    - expression: "false"
      message: this was decided by a leader of Berth whose term has ended
      reason: Forbidden
{{- $pods := dict "apiGroups" (list "") "apiVersions" (list "v1") "operations" (list "CREATE") "resources" (list "pods") }}
{{- $lease := dict "name" "berth" "namespace" (dig "leaderElection" "namespace" "berth-system" .Values.settings) "parameterNotFoundAction" "Allow" }}
---
{{ include "berth.binding" "berth-term" }}
  matchResources:
    excludeResourceRules: [{{ toJson $pods }}]
  paramRef: {{ toJson $lease }}
---
# The only new pods that carry a decision are reservation pods, so no other pays for the policy.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-term-reservations
spec:
  policyName: berth-term
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Values.settings.reservation.namespace }}
    resourceRules: [{{ toJson $pods }}]
  paramRef: {{ toJson $lease }}
{{- end }}
