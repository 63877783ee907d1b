apiVersion: v2
name: berth
description: Decides which GPU a workload gets, and holds its pods back until that GPU is theirs.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
