{{- if include "berth.enforces" . }}
# Berth or cert-manager sets each caBundle.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: berth
  {{- include "berth.webhookAnnotations" . | nindent 2 }}
webhooks:
  - name: gate.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    # A GPU pod that skipped the gate could take a GPU that Berth has promised.
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    clientConfig:
      service:
        name: berth
        namespace: berth-system
        path: /mutate/pods
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    {{- include "berth.tenants" . | nindent 4 }}
    # Other pods never reach Berth, so they start while it is down. Berth sets
    # the resource list to gpuResources and the resources of all GPUClasses. With
    # gpuDrivers it adds a name that ends in a slash, which stands for all of DRA.
    {{- $resources := .Values.settings.gpuResources }}
    {{- range .Values.settings.gpuDrivers }}
    {{- $resources = concat $resources (list (splitList "=" . | last) "deviceclass.resource.kubernetes.io/") }}
    {{- end }}
    matchConditions:
      - name: asks-for-a-gpu
        expression: >-
          (has(object.metadata.annotations) && (
            ['gpu-fraction', 'gpu-memory', 'gpu-fraction-num-devices', 'berth.dev/claims']
              .exists(k, k in object.metadata.annotations)
            || ('mps' in object.metadata.annotations && object.metadata.annotations['mps'] == 'true')))
          || [{{ range $i, $r := sortAlpha (uniq $resources) }}{{ if $i }}, {{ end }}{{ squote $r }}{{ end }}].exists(r,
            r.endsWith('/') && has(object.spec.resourceClaims)
            || (object.spec.containers + (has(object.spec.initContainers) ? object.spec.initContainers : []))
              .exists(c, has(c.resources) && has(c.resources.limits)
                && (r.endsWith('/') ? c.resources.limits.exists(k, k.startsWith(r)) : r in c.resources.limits)))
          || ((has(object.metadata.labels) && 'berth.dev/gang' in object.metadata.labels
              || has(object.metadata.annotations) && object.metadata.annotations.exists(k,
                k.startsWith('berth.dev/topology-') || k == 'berth.dev/min-members' || k.startsWith('kueue.x-k8s.io/podset-')))
            && !has(object.spec.nodeName)
            && !(has(object.metadata.annotations) && 'kueue.x-k8s.io/workload' in object.metadata.annotations)
            && !(has(object.spec.schedulingGates)
              && object.spec.schedulingGates.exists(g, g.name.startsWith('kueue.x-k8s.io/'))))
  - name: vmis.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: berth
        namespace: berth-system
        path: /mutate/vmis
    rules:
      - apiGroups: [kubevirt.io]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [virtualmachineinstances]
    reinvocationPolicy: IfNeeded
    {{- include "berth.tenants" . | nindent 4 }}
    matchConditions:
      - name: names-claims
        expression: has(object.metadata.annotations) && 'berth.dev/claims' in object.metadata.annotations
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: berth
  {{- include "berth.webhookAnnotations" . | nindent 2 }}
webhooks:
  - name: claims.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: berth
        namespace: berth-system
        path: /validate/claims
    rules:
      - apiGroups: [berth.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE]
        resources: [gpuclaims]
  # Keeps a reservation pod while its GPU has sharers, and passes a drain on to them.
  - name: evictions.berth.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service:
        name: berth
        namespace: berth-system
        path: /validate/evictions
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods/eviction]
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Values.settings.reservation.namespace }}
{{- end }}
