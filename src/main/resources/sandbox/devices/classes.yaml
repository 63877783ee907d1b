apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.nvidia.com
spec:
  selectors:
    - cel:
        expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: mig.nvidia.com
spec:
  selectors:
    - cel:
        expression: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'
---
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: a100
spec:
  vendor: NVIDIA
  model: A100
  mode: passthrough
  source:
    dra:
      deviceClassName: gpu.nvidia.com
---
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: a100-mig
spec:
  vendor: NVIDIA
  model: A100
  mode: passthrough
  source:
    dra:
      deviceClassName: mig.nvidia.com
---
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: a100-1g
spec:
  vendor: NVIDIA
  model: A100
  mode: passthrough
  unitSize: 142m
  source:
    devicePlugin:
      resourceName: nvidia.com/mig-1g.5gb
