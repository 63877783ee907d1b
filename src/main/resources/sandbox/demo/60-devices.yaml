# Two pods with a MIG slice each, from DRA. Each is charged a seventh of a GPU.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: small-slice
  namespace: serving
spec:
  spec:
    devices:
      requests:
        - name: gpu
          exactly:
            deviceClassName: mig.nvidia.com
            selectors:
              - cel:
                  expression: device.attributes['gpu.nvidia.com'].profile == '1g.5gb'
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rerank
  namespace: serving
spec:
  replicas: 2
  selector:
    matchLabels:
      app: rerank
  template:
    metadata:
      labels:
        app: rerank
    spec:
      resourceClaims:
        - name: gpu
          resourceClaimTemplateName: small-slice
      containers:
        - name: main
          image: example.com/rerank
          resources:
            claims:
              - name: gpu
