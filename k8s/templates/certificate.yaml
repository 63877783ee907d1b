{{- if and (include "berth.enforces" .) .Values.certManager.enabled }}
{{- if not .Values.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: berth
  namespace: berth-system
spec:
  selfSigned: {}
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: berth
  namespace: berth-system
spec:
  secretName: berth-webhook
  commonName: berth.berth-system.svc
  dnsNames: [berth.berth-system.svc]
  privateKey: {encoding: PKCS8}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "berth") | toJson }}
{{- end }}
