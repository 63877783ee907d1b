# A gang: four ranks of two L4s each, in one rack.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: research
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  template:
    metadata:
      annotations:
        berth.dev/topology-required: berth.dev/rack
        berth.dev/class: l4
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: example.com/finetune
          resources:
            limits:
              nvidia.com/gpu: 2
