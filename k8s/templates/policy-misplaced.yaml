{{- if include "berth.enforces" . }}
# Lets kubectl warn of a request that is on a workload itself. It refuses nothing, and calls nobody.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-misplaced
spec:
  failurePolicy: Ignore
  matchConstraints:
    {{- include "berth.tenants" . | nindent 4 }}
    resourceRules:
      - apiGroups: [apps, batch, jobset.x-k8s.io, leaderworkerset.x-k8s.io, kubeflow.org, trainer.kubeflow.org, ray.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources:
          [deployments, statefulsets, daemonsets, jobs, cronjobs, jobsets, leaderworkersets, pytorchjobs, tfjobs,
           xgboostjobs, paddlejobs, jaxjobs, mpijobs, trainjobs, rayclusters, rayjobs, rayservices]
  matchConditions:
    - name: has-a-request
      expression: >-
        object.metadata.?annotations.orValue({}).exists(k,
          k.startsWith('berth.dev/') || k.startsWith('kueue.x-k8s.io/podset-') || k in ['gpu-fraction', 'gpu-memory'])
  variables:
    - name: misplaced
      expression: >-
        object.metadata.annotations.filter(k,
          (k.startsWith('berth.dev/') || k.startsWith('kueue.x-k8s.io/podset-') || k in ['gpu-fraction', 'gpu-memory'])
          && !(k in dyn(object).?spec.?template.?metadata.?annotations.orValue({})))
  validations:
    - expression: size(variables.misplaced) == 0
      messageExpression: >-
        'RequestIgnored: the annotation ' + variables.misplaced[0] + ' has no effect on a ' + request.kind.kind
        + ' itself; it belongs in the pod template'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-misplaced
spec:
  policyName: berth-misplaced
  validationActions: [Warn]
{{- end }}
