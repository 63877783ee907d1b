# What each value of `platform` fills in.

gke:
  settings:
    # The firewall of a private cluster lets the API server reach only 443 and 10250.
    admission: {port: 10250}
    # GKE's own GPU nodes have no RuntimeClass nvidia.
    sharing: {runtimeClassName: auto}

eks:
  settings:
    # Without the GPU Operator, NVIDIA's runtime is the default of a GPU node.
    sharing: {runtimeClassName: auto}

aks:
  settings:
    sharing: {runtimeClassName: auto}

openshift:
  # That of KubeVirt's launcher pods.
  securityContextConstraints: [kubevirt-controller]
