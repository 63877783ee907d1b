# The GPU operator makes this on a real cluster. Fractional pods are refused without it.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: nvidia
handler: nvidia
