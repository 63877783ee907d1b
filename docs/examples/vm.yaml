# A VM needs a PCI or mediated device, which nvidia.com/gpu is not. Use the resource
# that your passthrough nodes offer, and list it in KubeVirt's permittedHostDevices.
apiVersion: berth.dev/v1alpha1
kind: GPUClass
metadata:
  name: l4-passthrough
spec:
  vendor: NVIDIA
  model: L4
  mode: passthrough
  memory: 24Gi
  source:
    devicePlugin:
      resourceName: nvidia.com/AD104GL_L4
---
apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: render
spec:
  runStrategy: Always
  template:
    metadata:
      annotations:
        berth.dev/claims: '[{"claimTemplate": {"className": "l4-passthrough", "count": 1}}]'
    spec:
      domain:
        memory:
          guest: 8Gi
        devices: {}
