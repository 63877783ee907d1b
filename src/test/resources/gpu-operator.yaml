# The fields of the GPU Operator's default ClusterPolicy that Berth reads.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: cluster-policy
  labels: {app.kubernetes.io/version: v26.7.0}
spec:
  operator: {runtimeClass: nvidia}
  cdi: {enabled: true, nriPluginEnabled: false}
