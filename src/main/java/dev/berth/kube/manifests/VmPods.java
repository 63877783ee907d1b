package dev.berth.kube.manifests;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;

import dev.berth.api.KubeVirtNames;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.kube.convert.ClaimAnnotations;
import dev.berth.kube.json.Fields;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What KubeVirt would make for a VM: its VMI, and a launcher pod with its GPUs and its rules about
 * nodes.
 */
final class VmPods {
  private static final List<String> COPIED =
      List.of(
          "nodeSelector",
          "affinity",
          "tolerations",
          "topologySpreadConstraints",
          "priorityClassName",
          "schedulerName");

  private VmPods() {}

  static boolean isVm(Document document) {
    return document.group().equals(KubeVirtNames.GROUP)
        && Set.of(KubeVirtNames.VM_KIND, KubeVirtNames.VMI_KIND).contains(document.kind());
  }

  static boolean isStopped(Document vm) {
    return vm.kind().equals(KubeVirtNames.VM_KIND)
        && !Boolean.TRUE.equals(at(vm.json(), "spec", "running"))
        && Set.of("", "Halted").contains(string(vm.json(), "spec", "runStrategy"));
  }

  static Document instance(Document vm) {
    JsonObject template = Replicas.copy(at(vm.json(), "spec", "template"));
    JsonObject metadata =
        Replicas.copy(template.getValue("metadata"))
            .put("name", vm.key().name())
            .put("namespace", vm.key().namespace())
            .put("ownerReferences", vm.asOwner());
    return new Document(
        vm.source(),
        template
            .put("apiVersion", vm.json().getValue("apiVersion"))
            .put("kind", KubeVirtNames.VMI_KIND)
            .put("metadata", metadata));
  }

  /** It leaves out what KubeVirt adds for its own processes. */
  static Replicas launcher(Document vmi, ScenarioFacts facts) {
    Object spec = at(vmi.json(), "spec");
    Map<String, Long> devices = new TreeMap<>();
    ClaimUse use =
        ClaimAnnotations.read(
            Fields.nonEmpty(string(vmi.json(), "metadata", "annotations", Names.CLAIMS)), true);
    for (ClaimEntry entry : use.entries()) {
      Optional<ClaimEntry.Template> order =
          entry instanceof ClaimEntry.Named named
              ? facts
                  .all(ClaimFact.class)
                  .filter(
                      claim ->
                          claim.ref().key().equals(new Key(vmi.key().namespace(), named.claim())))
                  .map(claim -> new ClaimEntry.Template(claim.className(), claim.count()))
                  .findAny()
              : Optional.of((ClaimEntry.Template) entry);
      order.ifPresent(
          each ->
              facts
                  .all(ClassFact.class)
                  .filter(gpuClass -> gpuClass.spec().name().equals(each.className()))
                  .forEach(
                      gpuClass -> Sums.add(devices, gpuClass.spec().resource(), each.count())));
    }
    Stream.of("gpus", "hostDevices")
        .filter(list -> use.isEmpty())
        .flatMap(list -> items(at(spec, "domain", "devices", list)).stream())
        .map(device -> string(device, "deviceName"))
        .filter(name -> !name.isEmpty())
        .forEach(name -> Sums.add(devices, name, 1));
    JsonObject requests = Replicas.copy(at(spec, "domain", "resources", "requests"));
    Optional.ofNullable(at(spec, "domain", "memory", "guest"))
        .ifPresent(guest -> requests.getMap().putIfAbsent(Resources.MEMORY, guest));
    JsonObject pod =
        JsonObject.of(
            "containers",
            JsonArray.of(
                JsonObject.of(
                    "name",
                    "compute",
                    "resources",
                    JsonObject.of("requests", requests, "limits", Replicas.copy(devices)))));
    COPIED.forEach(
        field -> Optional.ofNullable(at(spec, field)).ifPresent(value -> pod.put(field, value)));
    JsonObject metadata =
        JsonObject.of(
            "labels",
            Replicas.copy(at(vmi.json(), "metadata", "labels")),
            "annotations",
            Replicas.copy(at(vmi.json(), "metadata", "annotations")));
    return new Replicas(
        vmi,
        JsonObject.of("metadata", metadata, "spec", pod),
        1,
        i -> KubeVirtNames.LAUNCHER + "-" + vmi.key().name(),
        i -> Map.of(KubeVirtNames.COMPONENT, KubeVirtNames.LAUNCHER));
  }
}
