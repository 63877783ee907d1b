# Three replicas, each with half a GPU, on different nodes if there are any.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: serve
spec:
  replicas: 3
  selector:
    matchLabels: {app: serve}
  template:
    metadata:
      labels: {app: serve}
      annotations:
        gpu-fraction: "0.5"
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: serve}
      containers:
        - name: server
          image: nvidia/cuda:12.8.0-base-ubuntu24.04
          command: [sleep, infinity]
