apiVersion: v1
kind: Pod
metadata:
  name: half-gpu
  annotations:
    gpu-fraction: "0.5"
spec:
  containers:
    - name: main
      image: nvidia/cuda:13.0.2-base-ubi8
      command: [sleep, infinity]
