# Every setting of Berth, with its default. A file given with --config needs
# only what differs. Durations read 500ms, 40s, 5m or 1h30m. A relative path
# starts at the folder of the file that has it.

# With observe, Berth gates and writes nothing, and says what it would do.
mode: enforce

# The cluster to work on. Empty: $KUBECONFIG, ~/.kube/config, or the pod's own
# service account. --kubeconfig overrides it.
kubeconfig: ""

# The UI, /metrics, /healthz and /readyz.
http:
  host: 0.0.0.0
  port: 8080

# The webhook. Without it, only pods that bring the gate themselves are placed.
admission:
  enabled: true
  host: 0.0.0.0
  port: 9443
  # The certificate is in the Secret berth-system/berth-webhook. Berth makes it,
  # replaces it this often and keeps the caBundle true, unless manageCertificate
  # is false, as it must be with cert-manager.
  manageCertificate: true
  rotateEvery: 720h
  # PEM files to serve instead. They are read once, and the caBundle is left to you.
  certFile: ""
  keyFile: ""

# A pod that requests one of these, or the resource of a GPUClass, is gated.
gpuResources: [nvidia.com/gpu]

# The DRA drivers whose devices are GPUs, each with the resource name that they
# count under, such as gpu.nvidia.com=nvidia.com/gpu. With any, every pod that
# has a ResourceClaim is gated. With none, Berth does not see DRA devices.
gpuDrivers: []

# Other names of the stock kube-scheduler. Berth places their pods, and leaves
# the name as it is.
stockSchedulers: [gke.io/optimize-utilization-scheduler]

# GPU pods that name one of these schedulers get the default one instead, and
# Berth places them.
adoptSchedulers: []

# Pods here are counted and left alone. So are those in berth-system,
# kube-system and reservation.namespace, whatever this says.
exemptNamespaces: []

packing:
  # How to choose among nodes and GPUs that fit: tight, best-fit, spread or fgd.
  policy: tight

placement:
  # How long the scheduler may refuse a pinned pod before Berth acts.
  refusedAfter: 30s
  # How long that node is then avoided.
  avoidFor: 10m

budgets:
  # The limits of each namespace that has no GPUBudget, such as {total: 2}. Empty
  # is no limit.
  default: {}
  # How long a deleted GPUBudget still binds, so that replacing it lets nothing
  # through.
  deleteGrace: 15s

# For budgets with a fairShare or an allowance, and pods that declare a run time
# or are movable. With none of those, nothing is evicted.
fairness:
  # How long a pod or a gang runs before it may be evicted.
  minRunTime: 10m
  # The most of its own terminationGracePeriodSeconds that a victim gets.
  maxGrace: 2m
  # How soon past use counts only half towards the order in which teams are served.
  halfLife: 24h
  # How often GPU-hours are stored on the budgets.
  recordEvery: 1m
  # How long a Spare pod runs before a Spare waiter of a team that has used less
  # may evict it. 0s is never.
  turn: 0s

# Autoscalers ignore gated pods, so Berth shows them placeholder pods.
autoscaling:
  # none, cluster-autoscaler or karpenter.
  provider: none
  # How long a waiter that fits no node waits before it asks for one.
  delay: 10s
  # How long one try lasts, and the first pause after nodes that were no use.
  timeout: 15m
  # The topology levels that the autoscaler knows before a node starts. A gang
  # that requires any other asks for no nodes.
  levels: [topology.kubernetes.io/zone]

claims:
  # How long a node may be not ready, or short of GPUs, before its claims move.
  lossGrace: 5m

topology:
  # The node labels that gangs are kept together by, widest first. A node that
  # lacks one takes no gang that names it or a wider one. kubernetes.io/hostname
  # is always the last.
  levels: [kubernetes.io/hostname]

gangs:
  # How long a gang or a pod of several GPUs waits for room, or any waiter for
  # its budget, before what is freed is kept for it.
  holdAfter: 5m
  # The kinds of owner whose GPU pods start all or none with no annotation, such
  # as [PyTorchJob, TrainJob, RayCluster].
  automatic: []

serving:
  # How long the GPUs and the budget of a Deployment's or StatefulSet's pod that
  # has ended are kept for its next pod.
  successorFor: 30s

kueue:
  # How long a pod of an admitted Workload is left for Kueue's own ungater. Use
  # 30s beside a live Kueue.
  ungateDelay: 0s

sharing:
  # False refuses pods that ask for part of a GPU.
  enabled: true
  # A smaller gpu-fraction is refused, and a smaller gpu-memory is charged this.
  minFraction: 0
  # Given to a sharer that names no runtime class. Empty gives none, and auto
  # gives that of NVIDIA's GPU Operator, if it is installed. With the Operator's
  # NRI plugin there is no class nvidia, and it is left out.
  runtimeClassName: nvidia
  # Name GPUs as CDI devices: true, false, or auto to follow the GPU Operator's
  # ClusterPolicy.
  cdi: auto
  # Give each sharer CUDA_DEVICE_MEMORY_LIMIT, which HAMi-core enforces.
  hamiCore: false
  # Hide all GPUs from those containers of a GPU pod that ask for none. The chart
  # then also refuses other pods that name NVIDIA's runtime or variable.
  blockVisibleDevices: false

# The pod that holds each shared GPU.
reservation:
  # How long it may take to report its GPU.
  timeout: 40s
  # How long a node opens no shared GPU after one failed there. It doubles with
  # each failure in a row, up to 16 times.
  avoidFor: 1m
  namespace: kai-resource-reservation
  serviceAccount: kai-resource-reservation
  appLabel: kai-resource-reservation
  image: berth:0.1.0
  # With this command, an init container runs nvidia-smi and so reports the GPU.
  # Any other must write the GPU's id on its pod, as `berth agent` does. Empty
  # runs the image as it is, which suits KAI's reservation image.
  command: [sh, -c, "exec sleep infinity"]
  runtimeClassName: ""
  # The chart sets one that no other pod can preempt.
  priorityClassName: ""
  # As in a container. nvidia.com/gpu is always 1, and memory is 16Mi unless given.
  resources: {}
  # With another command than the above, runAsNonRoot implies the user 65532.
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containerSecurityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
  # Run an idle ubuntu container instead, for fake-gpu-operator nodes.
  fakeGpuNodes: false
  # No shared GPU is opened while a pod here is unscheduled: KAI makes such pods
  # to scale the cluster up.
  scaleAdjustNamespace: kai-scale-adjust

# Calls to the API server.
api:
  timeout: 10s
  # A watch that has been silent for this long is opened again. The API server
  # sends a bookmark every minute.
  watchSilence: 75s
  # For releases, and again for reservations.
  maxInFlight: 32
  # Conditions and Events. Releases have no rate limit.
  statusWritesPerSecond: 100
  # Calls per second for each kind of object, and how many may exceed that. 0 is
  # no limit.
  qps: 0
  burst: 300

# KAI's BindRequests, where their CRD is installed.
binder:
  # Berth stands back by itself while another binder holds KAI's Lease. Turn this
  # off for one that holds none.
  enabled: true
  # The scheduler whose sharers are deleted when their GPU's reservation is lost.
  schedulerName: kai-scheduler
  # The pause before a request's status is written again, and what it doubles to.
  retryDelay: 1s
  maxRetryDelay: 60s
  # Changes to the steps before a bind, such as
  # {volumebinding: {enabled: true, priority: 300, arguments: {bindTimeoutSeconds: 120}}}.
  plugins: {}

# One replica decides and writes. The others serve the webhook and the UI.
leaderElection:
  enabled: true
  # Where the Lease, named berth, is.
  namespace: berth-system
  # How long a leader that has died is waited for.
  leaseDuration: 15s
