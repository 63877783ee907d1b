# The whole GPUs of NVIDIA's DRA driver, and of its device plugin on nodes that
# still run that.
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: a100
spec:
  vendor: NVIDIA
  model: A100
  mode: passthrough
  source:
    devicePlugin:
      resourceName: nvidia.com/gpu
    dra:
      deviceClassName: gpu.nvidia.com
      selector: device.attributes['gpu.nvidia.com'].productName.contains('A100')
