apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: vision
spec:
  limits:
    total: 8
    class/l4: 4
---
apiVersion: v1
kind: Namespace
metadata:
  name: vision-interns
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: vision-interns
spec:
  parent: vision
  limits:
    total: 2500m
