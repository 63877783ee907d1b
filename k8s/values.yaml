# Berth runs in berth-system, whatever the release's namespace is.

# Empty, gke, eks, aks or openshift. It fills in what you leave unset, as
# platforms.yaml lists.
platform: ""

# No image is published. docs/start/install.md says how to build one. Reservation pods
# run it too.
image: berth:0.1.0
imagePullSecrets: []

replicas: 2
# Three quarters of the memory limit may become heap.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}
nodeSelector: {}
tolerations: []
# Where the API server cannot reach pods, as on EKS with an overlay network. Each
# replica then needs a node of its own, with its two ports free.
hostNetwork: false

# Any setting of conf/berth.yaml. The chart reads those below too.
settings:
  # With observe, no webhook, no policy and no right to write is installed.
  mode: enforce
  gpuResources: [nvidia.com/gpu]
  # For GPUs from DRA, such as [gpu.nvidia.com=nvidia.com/gpu].
  gpuDrivers: []
  exemptNamespaces: []
  autoscaling:
    # none, cluster-autoscaler or karpenter. With one, Berth may patch nodes.
    provider: none
  reservation:
    namespace: kai-resource-reservation
    serviceAccount: kai-resource-reservation
    priorityClassName: berth-reservation

# False where KAI has made the reservation namespace.
createReservationNamespace: true
# Whether to make the reservation pods' account. Unset follows the value above.
createReservationAccount:

# On OpenShift, the SecurityContextConstraints that Berth may use. A pod is
# admitted again when Berth releases it, so Berth needs those that the pod's
# creator has and its own account lacks.
securityContextConstraints: []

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
