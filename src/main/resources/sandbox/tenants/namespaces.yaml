apiVersion: v1
kind: Namespace
metadata:
  name: research
---
apiVersion: v1
kind: Namespace
metadata:
  name: serving
---
apiVersion: v1
kind: Namespace
metadata:
  name: notebooks
---
apiVersion: v1
kind: Namespace
metadata:
  name: speech
---
apiVersion: v1
kind: Namespace
metadata:
  name: robotics
