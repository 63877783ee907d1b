# No L4 node has more than four GPUs, so this pod waits and says why.
apiVersion: v1
kind: Pod
metadata:
  name: too-big
  namespace: research
spec:
  nodeSelector:
    nvidia.com/gpu.product: NVIDIA-L4
  containers:
    - name: main
      image: example.com/finetune
      resources:
        limits:
          nvidia.com/gpu: 6
