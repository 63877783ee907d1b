# Two H100s that stay held while nothing runs on them.
apiVersion: berth.dev/v1alpha1
kind: GPUClaim
metadata:
  name: workstation
  namespace: research
spec:
  className: h100
  count: 2
---
# This tenant's budget allows no H100, so the claim waits and says why.
apiVersion: berth.dev/v1alpha1
kind: GPUClaim
metadata:
  name: wishful
  namespace: notebooks
spec:
  className: h100
  count: 1
