# Two replicas with a whole GPU each, under a budget that has room for exactly those.
apiVersion: v1
kind: Namespace
metadata:
  name: inference
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: inference
spec:
  limits: {total: 2}
  # One more GPU, for rolling updates alone.
  surge: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: model
  namespace: inference
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: model}
  template:
    metadata:
      labels: {app: model}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: model}
          matchLabelKeys: [pod-template-hash]
      containers:
        - name: server
          image: nvidia/cuda:12.8.0-base-ubuntu24.04
          command: [sleep, infinity]
          resources:
            limits: {nvidia.com/gpu: 1}
