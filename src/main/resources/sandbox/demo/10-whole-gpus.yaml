# Two pods that each take a whole H100 node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pretrain
  namespace: research
spec:
  replicas: 2
  selector:
    matchLabels:
      app: pretrain
  template:
    metadata:
      labels:
        app: pretrain
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      containers:
        - name: main
          image: example.com/pretrain
          resources:
            limits:
              nvidia.com/gpu: 8
---
# Three pods of two H100s each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  namespace: serving
spec:
  replicas: 3
  selector:
    matchLabels:
      app: chat
  template:
    metadata:
      labels:
        app: chat
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3
      containers:
        - name: main
          image: example.com/chat
          resources:
            limits:
              nvidia.com/gpu: 2
