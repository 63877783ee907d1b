{{- $webhookPort := dig "admission" "port" 9443 (include "berth.settings" . | fromYaml) | int }}
{{- if and .Values.hostNetwork (eq $webhookPort 10250) }}
{{- fail "with hostNetwork, port 10250 is the kubelet's; set settings.admission.port to another" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: berth
  namespace: berth-system
data:
  berth.yaml: |
    {{- include "berth.settings" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A further replica may find no node with its ports free.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
  template:
    metadata:
      labels:
        app.kubernetes.io/name: berth
      annotations:
        checksum/settings: {{ include "berth.settings" . | sha256sum | quote }}
    spec:
      serviceAccountName: berth
      priorityClassName: berth
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: berth
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: berth
          image: {{ .Values.image | quote }}
          args: [run, --config, /etc/berth/berth.yaml]
          ports:
            - {name: http, containerPort: {{ dig "http" "port" 8080 .Values.settings }}}
            - {name: webhook, containerPort: {{ $webhookPort }}}
          resources: {{ toJson .Values.resources }}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          # A watch that is down for a moment must not take the webhook away.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 10
          # The Service goes on sending for a moment after a pod is told to stop.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/berth, readOnly: true}
      volumes:
        - {name: settings, configMap: {name: berth}}
---
apiVersion: v1
kind: Service
metadata:
  name: berth
  namespace: berth-system
  labels:
    app.kubernetes.io/name: berth
spec:
  selector:
    app.kubernetes.io/name: berth
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: berth
  namespace: berth-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: berth
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth
value: 1000000000
description: Berth's replicas. No GPU pod can be created without one.
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: berth-reservation
value: 1000000000
preemptionPolicy: Never
description: Reservation pods. Preempting one would cost all sharers of its GPU their pods.
