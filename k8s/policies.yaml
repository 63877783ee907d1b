# The API server enforces these itself, so they hold while Berth is down.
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
        resources: [gpuclaims, gpuclaims/status]
  matchConditions:
    # Berth and cluster admins have this verb across the cluster.
    - name: is-a-tenant
      expression: "!authorizer.group('berth.dev').resource('gpuclaims').check('manage').allowed()"
  variables:
    - name: finalizers
      expression: >-
        object.metadata.?finalizers.orValue([]).filter(f, !(f in ['orphan', 'foregroundDeletion']))
    - name: oldFinalizers
      expression: >-
        oldObject == null ? [] :
        oldObject.metadata.?finalizers.orValue([]).filter(f, !(f in ['orphan', 'foregroundDeletion']))
  validations:
    - expression: request.?subResource.orValue('') != 'status'
      message: only Berth may change a claim's status
    - expression: >-
        object.metadata.?labels[?'berth.dev/template-claim'].orValue('') ==
        (oldObject == null ? '' : oldObject.metadata.?labels[?'berth.dev/template-claim'].orValue(''))
      message: only Berth may set the label berth.dev/template-claim
    - expression: variables.finalizers == variables.oldFinalizers
      message: only Berth may change a claim's finalizers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-claims
spec:
  policyName: berth-claims
  validationActions: [Deny]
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
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-classes
spec:
  policyName: berth-classes
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-claim-users
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods]
      - apiGroups: [kubevirt.io]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [virtualmachineinstances]
  validations:
    - expression: >-
        object.metadata.?annotations[?'berth.dev/claims'] == oldObject.metadata.?annotations[?'berth.dev/claims']
      message: the annotation berth.dev/claims is fixed when a pod or VMI is created
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: berth-claim-users
spec:
  policyName: berth-claim-users
  validationActions: [Deny]
