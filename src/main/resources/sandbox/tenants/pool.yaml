# A pool that starts with no nodes, and a team that may have six of its GPUs.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cloud
  namespace: berth-system
  labels:
    sandbox.berth.dev/pool: "true"
data:
  max: "3"
  bootTime: 10s
  unneededTime: 30s
  node: |
    apiVersion: v1
    kind: Node
    metadata:
      labels:
        kubernetes.io/os: linux
        nvidia.com/gpu.product: NVIDIA-L40S
        nvidia.com/gpu.memory: "46068"
    spec:
      taints:
        - {key: cloud, effect: NoSchedule}
    status:
      allocatable: {cpu: "48", memory: 384Gi, pods: "110", nvidia.com/gpu: "4"}
---
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: l40s
spec:
  vendor: NVIDIA
  model: L40S
  mode: passthrough
  memory: 46068Mi
  source:
    devicePlugin:
      resourceName: nvidia.com/gpu
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-L40S
  tolerations:
    - {key: cloud, operator: Exists}
---
apiVersion: v1
kind: Namespace
metadata:
  name: batch
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: batch
spec:
  limits:
    class/l40s: 6
