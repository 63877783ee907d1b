apiVersion: v1
kind: Pod
metadata:
  name: pair-0
  labels:
    berth.dev/gang: pair
    kueue.x-k8s.io/pod-group-pod-index: "0"
  annotations:
    berth.dev/gang-size: "2"
    berth.dev/topology-required: berth.dev/rack
spec:
  containers:
    - name: main
      image: example.com/train
      resources:
        limits:
          nvidia.com/gpu: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: pair-1
  labels:
    berth.dev/gang: pair
    kueue.x-k8s.io/pod-group-pod-index: "1"
  annotations:
    berth.dev/gang-size: "2"
    berth.dev/topology-required: berth.dev/rack
spec:
  containers:
    - name: main
      image: example.com/train
      resources:
        limits:
          nvidia.com/gpu: 1
