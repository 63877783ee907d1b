# Six quarters of an L4.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embedder
  namespace: serving
spec:
  replicas: 6
  selector:
    matchLabels:
      app: embedder
  template:
    metadata:
      labels:
        app: embedder
      annotations:
        gpu-fraction: "0.25"
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-L4
      containers:
        - name: main
          image: example.com/embedder
---
# A share asked for in MiB of GPU memory.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: notebook
  namespace: notebooks
spec:
  replicas: 3
  selector:
    matchLabels:
      app: notebook
  template:
    metadata:
      labels:
        app: notebook
      annotations:
        gpu-memory: "10000"
    spec:
      nodeSelector:
        nvidia.com/gpu.product: NVIDIA-L4
      containers:
        - name: main
          image: example.com/notebook
