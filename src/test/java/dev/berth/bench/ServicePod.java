package dev.berth.bench;

import dev.berth.core.model.Resources;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.stream.Stream;

/**
 * A bound pod as large as those of a real service: with a sidecar, probes, volumes, variables and
 * rules.
 */
final class ServicePod {
  private static final String CONTAINER_STATUS =
"""
{name: %s, ready: true, started: true, restartCount: 0, state: {running: {startedAt: '2030-01-01T00:00:00Z'}},
 image: 'example.com/platform/%1$s:1.0.0', imageID: 'example.com/platform/%1$s@sha256:%s', containerID: 'containerd://%2$s',
 resources: {limits: {cpu: '1', memory: 2Gi}, requests: {cpu: '1', memory: 2Gi}}, allocatedResources: {cpu: '1', memory: 2Gi},
 volumeMounts: [{name: config, mountPath: /etc/app}, {name: tmp, mountPath: /tmp}]}
""";

  private static final String JSON =
      Yaml.json(
"""
metadata:
  name: app-APP-5f98b86f7c-NUMBER
  labels:
    app.kubernetes.io/name: app-APP
    app.kubernetes.io/instance: app-APP-production
    app.kubernetes.io/component: worker
    app.kubernetes.io/version: 1.APP.0
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: service-4.2.1
    pod-template-hash: 5f98b86fAPP
    apps.kubernetes.io/pod-index: 'NUMBER'
    team: platform
  annotations:
    checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0fAPP
    prometheus.io/scrape: 'true'
    prometheus.io/port: '9090'
    cni.example.com/container-id: 2c26b46b68ffc68ff99b453c1d30413413422d706483bfa0f98a5e8NUMBER
spec:
  nodeName: NODE
  securityContext: {runAsNonRoot: true, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
  tolerations: [{key: dedicated, operator: Equal, value: services, effect: NoSchedule}]
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app.kubernetes.io/name: app-APP}}}
  volumes:
  - {name: config, configMap: {name: app-APP}}
  - {name: tls, secret: {secretName: app-APP-tls}}
  - {name: tmp, emptyDir: {}}
  containers:
  - name: main
    image: example.com/platform/app-APP:1.APP.0
    args: [--port=8080, --config=/etc/app/config.yaml, --log-format=json]
    env:
    - {name: MODE, value: serve}
    - {name: DATABASE_URL, value: 'postgres://db.app-APP.svc:5432/app'}
    - {name: DATABASE_PASSWORD, valueFrom: {secretKeyRef: {name: app-APP, key: password}}}
    - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
    - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: 'http://collector.monitoring.svc:4317'}
    ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
    readinessProbe: {httpGet: {path: /ready, port: http}}
    livenessProbe: {httpGet: {path: /live, port: http}}
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    volumeMounts: [{name: config, mountPath: /etc/app}, {name: tmp, mountPath: /tmp}]
    resources: {limits: {cpu: '1', memory: 2Gi}}
  - name: proxy
    image: example.com/mesh/proxy:2.7.1
    ports: [{name: proxy, containerPort: 15001}]
    volumeMounts: [{name: tls, mountPath: /etc/tls}]
    resources: {limits: {cpu: 100m, memory: 128Mi}}
""")
          .encode();

  private ServicePod() {}

  static JsonObject of(String number, String app, String node, boolean withGpu) {
    String json = JSON.replace("NUMBER", number).replace("APP", app).replace("NODE", node);
    return new JsonObject(
        withGpu ? json.replaceFirst("\"cpu\"", "\"" + Resources.GPU + "\":1,\"cpu\"") : json);
  }

  /** What a kubelet reports once it runs. */
  static JsonObject running() {
    return Yaml.json(
        "status: {phase: Running, hostIP: 10.0.0.1, podIP: 10.1.0.1, startTime: '2030-01-01T00:00:00Z', conditions: %s, containerStatuses: %s}"
            .formatted(
                Stream.of(
                        "PodReadyToStartContainers",
                        "Initialized",
                        "Ready",
                        "ContainersReady",
                        "PodScheduled")
                    .map(
                        "{type: %s, status: 'True', lastTransitionTime: '2030-01-01T00:00:00Z'}"
                            ::formatted)
                    .toList(),
                Stream.of("main", "proxy")
                    .map(name -> CONTAINER_STATUS.formatted(name, "0123456789abcdef".repeat(4)))
                    .toList()));
  }
}
