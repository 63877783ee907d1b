# Berth runs in berth-system, whatever the release's namespace is.

# No image is published. k8s/Dockerfile builds one. Reservation pods run it too.
image: berth:0.1.0
imagePullSecrets: []

replicas: 2
# Three quarters of the memory limit may become heap.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []

# Any setting of conf/berth.yaml. The chart reads those below too.
settings:
  # With observe, no webhook, no policy and no right to write is installed.
  mode: enforce
  gpuResources: [nvidia.com/gpu]
  exemptNamespaces: []
  reservation:
    namespace: kai-resource-reservation
    serviceAccount: kai-resource-reservation
    priorityClassName: berth-reservation

# False where KAI has made the reservation namespace and its account.
createReservationNamespace: true

# Its members may remove Berth's gate and edit what Berth writes, as cluster admins may.
adminGroup: berth:admins

# Has cert-manager issue the webhook's certificate. Otherwise Berth makes its own.
certManager:
  enabled: false
  # Empty makes a self-signed Issuer.
  issuerRef: {}

# For the Prometheus Operator: a ServiceMonitor, and the alert rules.
serviceMonitor:
  enabled: false
  labels: {}
