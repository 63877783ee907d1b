# Ten pods for a pool that has no nodes. The budget allows six, so two nodes of four GPUs are added.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: embed
  namespace: batch
spec:
  replicas: 10
  selector:
    matchLabels: {app: embed}
  template:
    metadata:
      labels: {app: embed}
      annotations:
        berth.dev/class: l40s
    spec:
      tolerations:
        - {key: cloud, operator: Exists}
      containers:
        - name: main
          image: example.com/embed
          resources:
            limits:
              nvidia.com/gpu: 1
