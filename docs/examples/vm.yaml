apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: render
spec:
  runStrategy: Always
  template:
    metadata:
      annotations:
        berth.dev/claims: '[{"claimTemplate": {"className": "l4", "count": 1}}]'
    spec:
      domain:
        memory:
          guest: 8Gi
        devices: {}
