# Four whole GPUs, from DRA.
apiVersion: v1
kind: Node
metadata:
  name: c1-1
  labels:
    berth.dev/simulated: "true"
    berth.dev/block: c
    berth.dev/rack: c1
    kubernetes.io/hostname: c1-1
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-A100-PCIE-40GB
status:
  allocatable: {cpu: "64", memory: 512Gi, ephemeral-storage: 1Ti, pods: "110"}
  conditions:
    - {type: Ready, status: "True", reason: Simulated}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: c1-1
spec:
  driver: gpu.nvidia.com
  nodeName: c1-1
  pool: {name: c1-1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes: {type: {string: gpu}, productName: {string: NVIDIA A100-PCIE-40GB}, uuid: {string: GPU-c1-1-0}}
      capacity: {memory: {value: 40Gi}}
    - name: gpu-1
      attributes: {type: {string: gpu}, productName: {string: NVIDIA A100-PCIE-40GB}, uuid: {string: GPU-c1-1-1}}
      capacity: {memory: {value: 40Gi}}
    - name: gpu-2
      attributes: {type: {string: gpu}, productName: {string: NVIDIA A100-PCIE-40GB}, uuid: {string: GPU-c1-1-2}}
      capacity: {memory: {value: 40Gi}}
    - name: gpu-3
      attributes: {type: {string: gpu}, productName: {string: NVIDIA A100-PCIE-40GB}, uuid: {string: GPU-c1-1-3}}
      capacity: {memory: {value: 40Gi}}
---
# One GPU in four MIG slices, from DRA.
apiVersion: v1
kind: Node
metadata:
  name: c1-2
  labels:
    berth.dev/simulated: "true"
    berth.dev/block: c
    berth.dev/rack: c1
    kubernetes.io/hostname: c1-2
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-A100-PCIE-40GB
status:
  allocatable: {cpu: "64", memory: 512Gi, ephemeral-storage: 1Ti, pods: "110"}
  conditions:
    - {type: Ready, status: "True", reason: Simulated}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: c1-2
spec:
  driver: gpu.nvidia.com
  nodeName: c1-2
  pool: {name: c1-2, generation: 1, resourceSliceCount: 1}
  devices:
    - name: mig-0
      attributes: {type: {string: mig}, profile: {string: 1g.5gb}, parentUUID: {string: GPU-c1-2-0}, uuid: {string: MIG-c1-2-0}}
      capacity: {memory: {value: 4864Mi}}
    - name: mig-1
      attributes: {type: {string: mig}, profile: {string: 1g.5gb}, parentUUID: {string: GPU-c1-2-0}, uuid: {string: MIG-c1-2-1}}
      capacity: {memory: {value: 4864Mi}}
    - name: mig-2
      attributes: {type: {string: mig}, profile: {string: 2g.10gb}, parentUUID: {string: GPU-c1-2-0}, uuid: {string: MIG-c1-2-2}}
      capacity: {memory: {value: 9856Mi}}
    - name: mig-3
      attributes: {type: {string: mig}, profile: {string: 3g.20gb}, parentUUID: {string: GPU-c1-2-0}, uuid: {string: MIG-c1-2-3}}
      capacity: {memory: {value: 19968Mi}}
---
# One GPU in seven MIG slices, from the device plugin.
apiVersion: v1
kind: Node
metadata:
  name: c1-3
  labels:
    berth.dev/simulated: "true"
    berth.dev/block: c
    berth.dev/rack: c1
    kubernetes.io/hostname: c1-3
    kubernetes.io/os: linux
    nvidia.com/gpu.product: NVIDIA-A100-PCIE-40GB
status:
  allocatable: {cpu: "64", memory: 512Gi, ephemeral-storage: 1Ti, pods: "110", nvidia.com/mig-1g.5gb: "7"}
  conditions:
    - {type: Ready, status: "True", reason: Simulated}
