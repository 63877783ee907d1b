package dev.berth.admission;

import dev.berth.api.Names;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.kube.json.Trees;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;

/** Checks a new claim. Manifests may come in any order, so most trouble is only a warning. */
final class ClaimAdmission {
  private final Lookups lookups;

  ClaimAdmission(Lookups lookups) {
    this.lookups = lookups;
  }

  Uni<Ruling> create(String namespace, JsonObject claim) {
    if (Trees.string(claim, "metadata", "labels", Names.TEMPLATE_CLAIM).equals("true")) {
      return Ruling.unchanged().now();
    }
    String className = Trees.string(claim, "spec", "className");
    int count =
        Trees.at(claim, "spec", "count") instanceof Number number
            ? Math.max(1, number.intValue())
            : 1;
    return lookups
        .gpuClass(className)
        .chain(
            found ->
                found
                    .map(gpuClass -> check(namespace, gpuClass, count))
                    .orElse(waits("class " + className + " does not exist").now()));
  }

  private Uni<Ruling> check(String namespace, ClassSpec gpuClass, int count) {
    Optional<String> tooMany = gpuClass.overMaxCount(count);
    if (tooMany.isPresent()) {
      return new Ruling.Refuse(tooMany.get()).now();
    }
    return lookups
        .outlook(new AdmissionView.Inquiry(namespace, List.of(gpuClass), count))
        .map(outlook -> outlook.warning() == null ? Ruling.unchanged() : waits(outlook.warning()));
  }

  private static Ruling waits(String why) {
    return Ruling.unchanged("the claim will wait: " + why);
  }
}
