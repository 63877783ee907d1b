# The parent of all three tenants. It needs no namespace of its own.
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: company
spec:
  limits:
    total: 48
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: research
spec:
  parent: company
  limits:
    total: 32
    class/h100: 24
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: serving
spec:
  parent: company
  limits:
    total: 12
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: notebooks
spec:
  parent: company
  limits:
    total: 2500m
    class/h100: 0
---
# Two teams that share four H100s. Each may borrow what the other leaves idle.
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: lab
spec:
  limits:
    class/h100: 4
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: speech
spec:
  parent: lab
  fairShare:
    guarantee: {class/h100: 3}
---
apiVersion: berth.dev/v1alpha1
kind: GPUBudget
metadata:
  name: robotics
spec:
  parent: lab
  fairShare:
    guarantee: {class/h100: 1}
