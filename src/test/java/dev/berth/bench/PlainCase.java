package dev.berth.bench;

import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Trees;
import dev.berth.testing.Yaml;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What Berth costs a pod that asks for no GPU: the time of each kind of write to it, one at a time.
 */
final class PlainCase {
  private static final int PODS = 200;

  private PlainCase() {}

  static Map<String, Double> run(Plane plane) {
    String pods = ApiPaths.collection("v1", plane.newNamespace(), "pods");
    Map<String, List<Long>> nanos = new TreeMap<>();
    for (int i = 0; i < PODS; i++) {
      JsonObject pod = ServicePod.of(Integer.toString(i), "0", "n0", false);
      String path = pods + "/" + Trees.string(pod, "metadata", "name");
      Map<String, Call> calls = new LinkedHashMap<>();
      calls.put("create", Call.create(pods, pod));
      calls.put("status", Call.strategicPatch(path + "/status", ServicePod.running()));
      calls.put("label", Call.mergePatch(path, Yaml.json("metadata: {labels: {role: leader}}")));
      calls.forEach(
          (kind, call) -> {
            long start = System.nanoTime();
            plane.call(call.briefly());
            nanos.computeIfAbsent(kind, unused -> new ArrayList<>()).add(System.nanoTime() - start);
          });
      plane.call(Call.deleteNow(path, null));
    }
    return nanos.entrySet().stream()
        .collect(
            Collectors.toMap(Map.Entry::getKey, each -> Finish.percentile(each.getValue(), 50)));
  }
}
