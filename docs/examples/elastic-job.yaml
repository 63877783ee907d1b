# Up to eight workers. It starts once two fit, and grows as GPUs come free.
apiVersion: batch/v1
kind: Job
metadata:
  name: elastic
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  template:
    metadata:
      annotations:
        berth.dev/min-members: "2"
    spec:
      restartPolicy: Never
      containers:
        - name: worker
          image: nvidia/cuda:12.8.0-base-ubuntu24.04
          command: [sleep, "3600"]
          resources:
            limits: {nvidia.com/gpu: 1}
