{{- if ne .Release.Namespace "berth-system" }}
apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    pod-security.kubernetes.io/enforce: {{ if .Values.hostNetwork }}privileged{{ else }}restricted{{ end }}
{{- end }}
{{- if and (include "berth.enforces" .) .Values.createReservationNamespace }}
---
# Holds one reservation pod per shared GPU. The name is KAI's, so that the
# reservations of a cluster that ran KAI stay valid.
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Values.settings.reservation.namespace }}
  annotations:
    # Its pods keep the GPUs of running sharers from being given out again.
    helm.sh/resource-policy: keep
  labels:
    # Berth's reservation pods are restricted. KAI's, which may come back, are not.
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/audit: restricted
{{- end }}
{{- $account := .Values.createReservationAccount }}
{{- if and (include "berth.enforces" .) (ternary $account .Values.createReservationNamespace (kindIs "bool" $account)) }}
---
# Reservation pods run as this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Values.settings.reservation.serviceAccount }}
  namespace: {{ .Values.settings.reservation.namespace }}
  annotations:
    helm.sh/resource-policy: keep
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
{{- end }}
