{{- $sharing := (include "berth.settings" . | fromYaml).sharing | default dict }}
{{- if and (include "berth.enforces" .) (eq (toString $sharing.blockVisibleDevices) "true") }}
# The webhook sees only GPU pods. This keeps the others from GPUs, with no call to Berth.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: berth-visible-devices
spec:
  failurePolicy: Fail
  matchConstraints:
    {{- include "berth.tenants" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  matchConditions:
    - name: may-matter
      expression: >-
        oldObject == null || request.?subResource.orValue('') != ''
        || object.metadata.?annotations.orValue({}).exists(k, k.contains('cdi.k8s.io'))
  variables:
    {{- include "berth.trusted" . | nindent 4 }}
    - name: marks
      expression: object.metadata.?annotations.orValue({})
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
    - name: debuggers
      expression: >-
        object.spec.?ephemeralContainers.orValue([]).filter(c, oldObject == null
          || !oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name))
    # The webhook looks after the containers of such a pod.
    - name: asksForGpu
      expression: >-
        ['gpu-fraction', 'gpu-memory'].exists(k, k in variables.marks) && !has(object.spec.nodeName)
        || variables.containers.exists(c, c.?resources.?limits.orValue({}).exists(r,
          (r.startsWith('nvidia.com/') || r in {{ toJson .Values.settings.gpuResources }})
          && string(c.resources.limits[r]) != '0'))
    # It reaches every device anyway. The GPU Operator's own pods are such.
    - name: privileged
      expression: variables.containers.exists(c, c.?securityContext.?privileged.orValue(false))
    - name: checked
      expression: >-
        variables.privileged ? [] : oldObject != null ? variables.debuggers :
        variables.asksForGpu ? [] : variables.containers
    - name: nvidiasRuntime
      expression: >-
        has(object.spec.runtimeClassName) && (object.spec.runtimeClassName.startsWith('nvidia')
          || object.spec.runtimeClassName == {{ $sharing.runtimeClassName | default "nvidia" | quote }})
  validations:
    - expression: >-
        variables.checked.all(c, c.?env.orValue([]).all(e, e.name != 'NVIDIA_VISIBLE_DEVICES'
          || !has(e.valueFrom) && e.?value.orValue('') in ['void', 'none', '']))
      message: a container that asks for no GPU may not set NVIDIA_VISIBLE_DEVICES, except to void or none
    # The variable can also come from the image or from envFrom, and env overrides both.
    - expression: >-
        !variables.nvidiasRuntime
        || variables.checked.all(c, c.?env.orValue([]).exists(e, e.name == 'NVIDIA_VISIBLE_DEVICES'))
      message: >-
        a pod that asks for no GPU may not use NVIDIA's runtime class; ask for a GPU, leave
        runtimeClassName out, or set NVIDIA_VISIBLE_DEVICES=void in each container
    - expression: >-
        variables.privileged || variables.marks.all(k, !k.contains('cdi.k8s.io')
          || oldObject != null && variables.marks[?k] == oldObject.metadata.?annotations[?k])
        || variables.trusted
      message: only Berth may set the annotations that name CDI devices
---
{{ include "berth.binding" "berth-visible-devices" }}
{{- end }}
