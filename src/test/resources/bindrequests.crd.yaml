# Enough of this CRD for the tests, where the project's own is not at hand.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: bindrequests.scheduling.run.ai}
spec:
  group: scheduling.run.ai
  scope: Namespaced
  names: {kind: BindRequest, plural: bindrequests}
  versions:
    - name: v1alpha2
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
