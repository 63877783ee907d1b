apiVersion: v1
kind: Namespace
metadata:
  name: berth-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Holds one reservation pod per shared GPU. The name is KAI's, so that the
# reservations of a cluster that ran KAI stay valid.
apiVersion: v1
kind: Namespace
metadata:
  name: kai-resource-reservation
  labels:
    # Berth's reservation pods are restricted. KAI's, which may come back, are not.
    pod-security.kubernetes.io/enforce: baseline
    pod-security.kubernetes.io/audit: restricted
