# For the sandbox's demo: the team speech takes back two of the H100s that it has lent to robotics.
apiVersion: v1
kind: Pod
metadata:
  name: transcribe
  namespace: speech
  annotations:
    berth.dev/class: h100
spec:
  containers:
    - name: main
      image: nvidia/cuda:12.8.0-base-ubuntu24.04
      command: [sleep, "3600"]
      resources:
        limits: {nvidia.com/gpu: 2}
