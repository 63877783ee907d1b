package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;

import dev.berth.core.model.Quantities;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Set;

/** Which pods would come into being in a scenario, and whether the API server would take them. */
final class Successors {
  /** The start of the uid that an object without one is given. */
  static final String NEW = "new-";

  private Successors() {}

  /** A listing has a workload beside its pods, or beside none because it is over. */
  static boolean wouldStart(Document workload, Set<String> running) {
    Object json = workload.json();
    String uid = Trees.string(json, "metadata", "uid");
    boolean listed = !uid.startsWith(NEW) && !Trees.fields(at(json, "status")).isEmpty();
    return !listed && !Boolean.TRUE.equals(at(json, "spec", "suspend")) && !running.contains(uid);
  }

  /** The pod that a controller would make in place of one on a node. Admission takes its marks. */
  static Document of(Document original) {
    JsonObject pod = original.json().copy();
    pod.remove("status");
    pod.getJsonObject("spec").remove("nodeName");

    return new Document(original.source(), pod);
  }

  static void check(Document document, Pod pod) {
    if (pod.getSpec() == null || Fields.list(pod.getSpec().getContainers()).isEmpty()) {
      throw document.error("has no containers");
    }
    for (String list : List.of("initContainers", "containers")) {
      for (Object container : items(at(document.json(), "spec", list))) {
        for (String part : List.of("requests", "limits")) {
          Trees.fields(at(container, "resources", part))
              .forEach(
                  (resource, amount) -> {
                    if (Quantities.parse(String.valueOf(amount))
                        .filter(value -> value.signum() >= 0)
                        .isEmpty()) {
                      throw document.error(
                          "%s of %s is \"%.40s\", which is not a quantity"
                              .formatted(part, resource, amount));
                    }
                  });
        }
      }
    }
  }
}
