{{- define "berth.enforces" -}}
{{ if eq .Values.settings.mode "enforce" }}true{{ end }}
{{- end }}

{{- define "berth.tenants" -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list "berth-system" "kube-system" .Values.settings.reservation.namespace) .Values.settings.exemptNamespaces | uniq | toJson }}
{{- end }}

{{/* The name is tried first, so that Berth's own writes cost no authorization. */}}
{{- define "berth.trusted" -}}
- name: trusted
  expression: >-
    request.userInfo.username == 'system:serviceaccount:berth-system:berth'
    || authorizer.group('berth.dev').resource('placements').check('manage').allowed()
{{- end }}

{{/* Such as KAI's binder, which writes group labels and GPU ConfigMaps too. */}}
{{- define "berth.binder" -}}
- name: binder
  expression: authorizer.group('').resource('pods').subresource('binding').check('create').allowed()
{{- end }}

{{- define "berth.binding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}

{{- define "berth.webhookAnnotations" -}}
annotations:
  # AKS would edit the selectors, and Helm's next upgrade would conflict with that.
  admissions.enforcer/disabled: "true"
  {{- if .Values.certManager.enabled }}
  cert-manager.io/inject-ca-from: berth-system/berth
  {{- end }}
{{- end }}

{{- define "berth.platform" -}}
{{ get (.Files.Get "platforms.yaml" | fromYaml) (.Values.platform | default "") | default dict | toYaml }}
{{- end }}

{{- define "berth.settings" -}}
{{ $derived := dict "reservation" (dict "image" .Values.image) "admission" (dict "manageCertificate" (not .Values.certManager.enabled)) -}}
{{ $platform := (include "berth.platform" . | fromYaml).settings | default dict -}}
{{ mergeOverwrite $derived $platform (deepCopy .Values.settings) | toYaml }}
{{- end }}
