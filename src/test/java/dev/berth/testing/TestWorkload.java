package dev.berth.testing;

import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;

/**
 * Builds a Kueue Workload, and pods that belong to it. Its domains are hosts unless a test says
 * otherwise.
 */
public final class TestWorkload {
  public static final String HOST = "kubernetes.io/hostname";

  private final String name;
  private final JsonArray podSets = new JsonArray();
  private final JsonArray assignments = new JsonArray();
  private final JsonObject status =
      JsonObject.of(
          "admission",
          JsonObject.of("clusterQueue", "q", "podSetAssignments", assignments),
          "conditions",
          new JsonArray());
  private String version = "v1beta1";

  private TestWorkload(String name) {
    this.name = name;
  }

  /** An admitted Workload. */
  public static TestWorkload workload(String name) {
    return new TestWorkload(name).condition("Admitted");
  }

  /** A pod with Kueue's marks and its topology gate. */
  public static TestPod member(String workload, String set, String name) {
    TestPod pod =
        TestPod.pod(name)
            .annotated("kueue.x-k8s.io/workload", workload)
            .labelled("kueue.x-k8s.io/podset", set);
    pod.build()
        .getSpec()
        .getSchedulingGates()
        .add(new PodSchedulingGate("kueue.x-k8s.io/topology"));
    return pod;
  }

  /** Adds a set on hosts given as "a:2 b:1". */
  public TestWorkload set(String set, String hosts) {
    JsonArray domains = new JsonArray();
    int count = 0;
    for (String host : hosts.split(" ", -1)) {
      String[] parts = host.split(":", 2);
      domains.add(JsonObject.of("values", List.of(parts[0]), "count", Integer.parseInt(parts[1])));
      count += Integer.parseInt(parts[1]);
    }
    return set(set, count, JsonObject.of("levels", List.of(HOST), "domains", domains));
  }

  /** Adds a set whose assignment has the compact form of the later version. */
  public TestWorkload sliced(String set, int count, String assignment) {
    version = "v1beta2";
    return set(set, count, Yaml.json(assignment));
  }

  /** Merges YAML into the latest set's entry in the spec. */
  public TestWorkload spec(String yaml) {
    podSets.getJsonObject(podSets.size() - 1).mergeIn(Yaml.json(yaml), true);
    return this;
  }

  public TestWorkload indexedBy(String label) {
    return spec("topologyRequest: {podIndexLabel: " + label + "}");
  }

  public TestWorkload gpus(int each) {
    return spec(
        "template: {spec: {containers: [{name: main, image: x, resources: {limits: {nvidia.com/gpu: "
            + each
            + "}}}]}}");
  }

  public TestWorkload condition(String type) {
    status
        .getJsonArray("conditions")
        .add(
            JsonObject.of(
                "type",
                type,
                "status",
                "True",
                "reason",
                type,
                "message",
                "",
                "lastTransitionTime",
                "2030-01-01T00:00:00Z"));
    return this;
  }

  public TestWorkload status(String yaml) {
    status.mergeIn(Yaml.json(yaml), true);
    return this;
  }

  public GenericKubernetesResource build() {
    JsonObject json =
        JsonObject.of(
            "apiVersion",
            "kueue.x-k8s.io/" + version,
            "kind",
            "Workload",
            "metadata",
            JsonObject.of("name", name),
            "spec",
            JsonObject.of("podSets", podSets),
            "status",
            status);
    return Yaml.as(json, GenericKubernetesResource.class);
  }

  /** The entry has no count of its own, so that of the spec applies. */
  private TestWorkload set(String set, int count, JsonObject assignment) {
    podSets.add(
        JsonObject.of(
            "name",
            set,
            "count",
            count,
            "template",
            Yaml.json("spec: {containers: [{name: main, image: x}]}")));
    assignments.add(JsonObject.of("name", set, "topologyAssignment", assignment));
    return this;
  }
}
