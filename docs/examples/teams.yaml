# Two teams that lend each other their idle L4s.
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: vision
spec:
  limits: {total: 12}
  fairShare:
    guarantee: {class/l4: 4}
    weight: 2
  allowance: {gpuHours: 2000, period: Month}
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: audio
spec:
  fairShare:
    guarantee: {class/l4: 3}
