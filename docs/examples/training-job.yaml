# Four ranks of two GPUs each, in one rack, all or none. They find each other as train-0.train and so on.
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None
  selector: {job-name: train}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A drain does not count as a failure.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        berth.dev/topology-required: berth.dev/rack
    spec:
      subdomain: train
      restartPolicy: Never
      containers:
        - name: trainer
          image: nvidia/cuda:12.8.0-base-ubuntu24.04
          command: [sleep, "3600"]
          resources:
            limits: {nvidia.com/gpu: 2}
