package dev.berth.admission;

import static java.util.Objects.requireNonNull;

import dev.berth.api.Names;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.kube.convert.ClaimAnnotations;
import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks a new VMI that names claims, and gives it one GPU device for each claimed GPU. */
final class VmiAdmission {
  private final Lookups lookups;

  VmiAdmission(Lookups lookups) {
    this.lookups = lookups;
  }

  /** It writes no claim: placement attaches them when it sees the VMI. */
  Uni<Ruling> create(String namespace, JsonObject vmi) {
    Object annotation = Trees.at(vmi, "metadata", "annotations", Names.CLAIMS);
    if (annotation == null) {
      return Ruling.unchanged().now();
    }
    if (Trees.string(vmi, "metadata", "name").isEmpty()) {
      return new Ruling.Refuse("a VMI that names claims needs a name; generateName is not enough")
          .now();
    }
    ClaimUse use = ClaimAnnotations.read(annotation.toString(), true);
    if (use.invalid() != null) {
      return new Ruling.Refuse(use.invalid()).now();
    }
    return lookups
        .entries(namespace, use)
        .chain(
            entries -> {
              List<ClassSpec> classes =
                  entries.stream()
                      .map(UserChecks.Entry::gpuClass)
                      .filter(Objects::nonNull)
                      .distinct()
                      .toList();
              return lookups
                  .outlook(new AdmissionView.Inquiry(namespace, classes, 0))
                  .map(outlook -> rule(vmi, entries, outlook));
            });
  }

  static Ruling rule(JsonObject vmi, List<UserChecks.Entry> entries, AdmissionView outlook) {
    Optional<String> refusal = UserChecks.refuseVmi(entries, outlook);
    if (refusal.isPresent()) {
      return new Ruling.Refuse(refusal.get());
    }
    JsonArray gpus = new JsonArray();
    Set<String> resources = new HashSet<>(outlook.gpuResources());
    for (int entry = 0; entry < entries.size(); entry++) {
      String resource = requireNonNull(entries.get(entry).gpuClass()).resource();
      resources.add(resource);
      for (int unit = 0; unit < entries.get(entry).count(); unit++) {
        gpus.add(JsonObject.of("name", "gpuclaim-" + entry + "-" + unit, "deviceName", resource));
      }
    }
    Object domain = Trees.at(vmi, "spec", "domain");
    Optional<String> own = ownGpus(domain, gpus, resources);
    if (own.isPresent()) {
      return new Ruling.Refuse(
          "a VMI that names claims gets all its GPUs from them, and this one also has "
              + own.get());
    }
    Draft draft = new Draft(vmi);
    if (Trees.items(Trees.at(domain, "devices", "gpus")).isEmpty()) {
      Draft.object(Draft.object(draft.spec(), "domain"), "devices").put("gpus", gpus);
    }
    return new Ruling.Allow(draft.patch(), List.of());
  }

  private static Optional<String> ownGpus(
      @Nullable Object domain, JsonArray claimed, Set<String> resources) {
    // KubeVirt may have filled in defaults since an earlier call, so only these two fields count.
    Function<Object, List<String>> identity =
        gpu -> List.of(Trees.string(gpu, "name"), Trees.string(gpu, "deviceName"));
    List<List<String>> present =
        Trees.items(Trees.at(domain, "devices", "gpus")).stream().map(identity).toList();
    if (!present.isEmpty() && !present.equals(claimed.stream().map(identity).toList())) {
      return Optional.of("entries in spec.domain.devices.gpus");
    }
    Stream<String> hostDevices =
        Trees.items(Trees.at(domain, "devices", "hostDevices")).stream()
            .map(device -> Trees.string(device, "deviceName"));
    Stream<String> requested =
        Stream.of("requests", "limits")
            .flatMap(part -> Trees.fields(Trees.at(domain, "resources", part)).keySet().stream())
            .map(String::valueOf);
    return hostDevices
        .filter(resources::contains)
        .findFirst()
        .map(name -> name + " in spec.domain.devices.hostDevices")
        .or(
            () ->
                requested
                    .filter(resources::contains)
                    .findFirst()
                    .map(name -> name + " in spec.domain.resources"));
  }
}
