# MIG slices that the device plugin offers under its mixed strategy. Seven are one GPU.
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: h100-1g
spec:
  vendor: NVIDIA
  model: H100 1g.10gb
  mode: passthrough
  unitSize: 142m
  source:
    devicePlugin:
      resourceName: nvidia.com/mig-1g.10gb
