apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: h100
spec:
  vendor: NVIDIA
  model: H100
  mode: passthrough
  memory: 80Gi
  source:
    devicePlugin:
      resourceName: nvidia.com/gpu
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
---
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: l4
spec:
  vendor: NVIDIA
  model: L4
  mode: passthrough
  memory: 24Gi
  source:
    devicePlugin:
      resourceName: nvidia.com/gpu
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-L4
