apiVersion: berth.dev/v1alpha1
kind: GPUClaim
metadata:
  name: lab
spec:
  className: l4
  count: 2
---
apiVersion: v1
kind: Pod
metadata:
  name: lab
  annotations:
    berth.dev/claims: lab
spec:
  containers:
    - name: main
      image: nvidia/cuda:13.0.2-base-ubi8
      command: [sleep, infinity]
      resources:
        limits:
          nvidia.com/gpu: 2
