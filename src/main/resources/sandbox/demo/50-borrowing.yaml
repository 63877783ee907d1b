# This team is guaranteed one H100, and borrows three from the team speech.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: robotics
spec:
  completions: 100
  parallelism: 4
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    metadata:
      annotations:
        berth.dev/class: h100
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/sweep
          resources:
            limits:
              nvidia.com/gpu: 1
