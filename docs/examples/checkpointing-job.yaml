# A Job that survives being evicted any number of times.
apiVersion: batch/v1
kind: Job
metadata:
  name: resumable
spec:
  backoffLimit: 0
  # An eviction does not count as a failure.
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
  template:
    spec:
      restartPolicy: Never
      # The time to save, up to the setting fairness.maxGrace.
      terminationGracePeriodSeconds: 60
      containers:
        - name: trainer
          image: nvidia/cuda:12.8.0-base-ubuntu24.04
          command: [sh, -c]
          args:
            - |
              step=$(cat /checkpoint/step 2>/dev/null || echo 0)
              # With exit code 0, the Job would take its work for done.
              trap 'echo "$step" > /checkpoint/step; exit 143' TERM
              while [ "$step" -lt 3600 ]; do sleep 1; step=$((step + 1)); done
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: checkpoint, mountPath: /checkpoint}
      volumes:
        - name: checkpoint
          persistentVolumeClaim: {claimName: checkpoint}
