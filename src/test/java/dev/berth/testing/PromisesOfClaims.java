package dev.berth.testing;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The promises about claims and budgets. A claim and the pods that name it are counted once. */
final class PromisesOfClaims {
  private static final BigDecimal THOUSAND = BigDecimal.valueOf(1000);

  private record Held(
      ObjectMeta meta,
      String className,
      String resource,
      long milli,
      double unitSize,
      String node,
      String user) {}

  private PromisesOfClaims() {}

  static Stream<String> overdrawn(PromisesSnapshot cluster) {
    return excesses(cluster).entrySet().stream()
        .map(each -> each.getKey() + " is exceeded by " + each.getValue() + "m");
  }

  static Stream<String> silentClaims(PromisesSnapshot cluster) {
    return cluster.ofKind("GPUClaim").stream()
        .filter(claim -> claim.getMetadata().getDeletionTimestamp() == null && !isHeld(claim))
        .filter(claim -> claim.get("status", "conditions") == null)
        .map(
            claim ->
                "claim " + PromisesSnapshot.name(claim) + " is not held, and does not say why");
  }

  /** By how many thousandths of a GPU each node with claims, and each limit, is exceeded. */
  static Map<String, Long> excesses(PromisesSnapshot cluster) {
    Map<String, Long> excess = new TreeMap<>();
    List<Held> claims = charged(cluster);
    for (Node node : cluster.nodes()) {
      String name = node.getMetadata().getName();
      List<Held> here = claims.stream().filter(claim -> name.equals(claim.node())).toList();
      for (String resource : here.stream().map(Held::resource).distinct().toList()) {
        long has = milli(node.getStatus().getAllocatable().get(resource));
        if (has > 0 || !PromisesOfDevices.hasDra(node)) {
          excess.put(
              "the " + resource + " of node " + name, usedOn(cluster, name, resource, here) - has);
        }
      }
    }
    if (!cluster.ofKind("GPUBudget").isEmpty()) {
      addBudgets(cluster, claims, excess);
    }
    excess.values().removeIf(amount -> amount <= 0);
    return excess;
  }

  private static long usedOn(
      PromisesSnapshot cluster, String node, String resource, List<Held> claims) {
    Map<Held, Long> cover = cover(claims);
    long used =
        claims.stream()
            .filter(claim -> claim.resource().equals(resource))
            .mapToLong(Held::milli)
            .sum();
    for (Pod pod : cluster.livePods()) {
      if (PromisesSnapshot.nodeOf(pod).filter(node::equals).isPresent()) {
        long units =
            pod.getSpec().getContainers().stream()
                .mapToLong(container -> milli(container.getResources().getLimits().get(resource)))
                .sum();
        used += loose(pod, resource, units, cover);
      }
    }
    return used;
  }

  private static void addBudgets(
      PromisesSnapshot cluster, List<Held> claims, Map<String, Long> excess) {
    Map<String, GenericKubernetesResource> budgets = new HashMap<>();
    cluster
        .ofKind("GPUBudget")
        .forEach(budget -> budgets.put(budget.getMetadata().getName(), budget));
    Map<List<String>, Long> used = new HashMap<>();
    Map<List<String>, Long> running = new HashMap<>();
    Set<List<String>> shared = new HashSet<>();
    Set<String> paid = new HashSet<>();
    claims.forEach(
        claim ->
            charge(
                used,
                budgets,
                claim.meta(),
                claim.className(),
                claim.resource(),
                claim.milli(),
                claim.unitSize()));
    Map<Held, Long> cover = cover(claims);
    for (Pod pod : cluster.livePods().stream().filter(each -> !cluster.isDead(each)).toList()) {
      for (String budget : chain(budgets, pod.getMetadata())) {
        PromisesSnapshot.groupsOf(pod).stream()
            .filter(group -> !PromisesSnapshot.isGated(pod) && shared.add(List.of(budget, group)))
            .forEach(group -> running.merge(List.of(budget, "sharedGPUs"), 1000L, Long::sum));
      }
      for (Object item :
          new JsonArray(PromisesSnapshot.annotation(pod, Names.CHARGE).orElse("[]"))) {
        JsonObject entry = (JsonObject) item;
        String resource = entry.getString("resource");
        if (resource == null
            || (entry.containsKey("claim") && !paid.add(entry.getString("claim") + resource))) {
          continue;
        }
        long units = milli(new Quantity(entry.getString("amount")));
        double unitSize =
            1000.0
                * (double) milli(new Quantity(entry.getString("gpus", entry.getString("amount"))))
                / (double) units;
        charge(
            running,
            budgets,
            pod.getMetadata(),
            entry.getString("class"),
            resource,
            units,
            unitSize);
        charge(
            used,
            budgets,
            pod.getMetadata(),
            entry.getString("class"),
            resource,
            loose(pod, resource, units, cover),
            unitSize);
      }
    }
    compare("", used, budgets, rollingOut(cluster, budgets), excess);
    compare(Promises.RUNNING, running, budgets, rollingOut(cluster, budgets), excess);
  }

  /**
   * The budgets under which a Deployment has released pods of two templates, and so may use their
   * surge.
   */
  private static Set<String> rollingOut(
      PromisesSnapshot cluster, Map<String, GenericKubernetesResource> budgets) {
    Map<String, String> templates = new HashMap<>();
    Set<String> found = new HashSet<>();
    for (Pod pod : cluster.livePods()) {
      ObjectMeta meta = pod.getMetadata();
      String hash = meta.getLabels().get("pod-template-hash");
      if (hash != null && PromisesSnapshot.annotation(pod, Names.CHARGE).isPresent()) {
        for (OwnerReference owner : meta.getOwnerReferences()) {
          if (!hash.equals(
              templates.computeIfAbsent(
                  meta.getNamespace() + "/" + owner.getName().replace(hash, ""), any -> hash))) {
            found.addAll(chain(budgets, meta));
          }
        }
      }
    }
    return found;
  }

  private static void compare(
      String prefix,
      Map<List<String>, Long> used,
      Map<String, GenericKubernetesResource> budgets,
      Set<String> rollingOut,
      Map<String, Long> excess) {
    used.forEach(
        (key, amount) -> {
          String limit =
              String.valueOf((Object) budgets.get(key.get(0)).get("spec", "limits", key.get(1)));
          Object surge = budgets.get(key.get(0)).get("spec", "surge");
          if (limit.matches("\\d+m?")) {
            excess.put(
                prefix + key.get(1) + " of budget " + key.get(0),
                amount
                    - milli(new Quantity(limit))
                    - (surge == null || !rollingOut.contains(key.get(0))
                        ? 0
                        : milli(new Quantity(surge.toString()))));
          }
        });
  }

  private static void charge(
      Map<List<String>, Long> used,
      Map<String, GenericKubernetesResource> budgets,
      ObjectMeta holder,
      String className,
      String resource,
      long milli,
      double unitSize) {
    for (String name : chain(budgets, holder)) {
      for (String key : List.of("total", "class/" + className, resource)) {
        used.merge(
            List.of(name, key),
            key.equals(resource) ? milli : Math.round((double) milli * unitSize / 1000),
            Long::sum);
      }
    }
  }

  private static Set<String> chain(
      Map<String, GenericKubernetesResource> budgets, ObjectMeta holder) {
    Set<String> chain = new HashSet<>();
    String name = holder.getNamespace();
    while (budgets.containsKey(name) && chain.add(name)) {
      name = budgets.get(name).get("spec", "parent");
    }
    return chain;
  }

  private static Map<Held, Long> cover(List<Held> claims) {
    Map<Held, Long> cover = new LinkedHashMap<>();
    claims.forEach(claim -> cover.put(claim, claim.milli()));
    return cover;
  }

  private static long loose(Pod pod, String resource, long milli, Map<Held, Long> cover) {
    long left = milli;
    for (Map.Entry<Held, Long> claim : cover.entrySet()) {
      if (claim.getKey().resource().equals(resource)
          && names(pod, claim.getKey().meta(), claim.getKey().user())) {
        long spent = Math.min(left, claim.getValue());
        claim.setValue(claim.getValue() - spent);
        left -= spent;
      }
    }
    return left;
  }

  private static boolean names(Pod pod, ObjectMeta claim, String user) {
    String annotation = PromisesSnapshot.annotation(pod, Names.CLAIMS).orElse("");
    if (!pod.getMetadata().getNamespace().equals(claim.getNamespace())) {
      return false;
    }
    JsonObject released =
        PromisesSnapshot.annotation(pod, Names.RELEASED_FOR).map(JsonObject::new).orElse(null);
    if (released != null && !released.containsKey("claims") && !released.containsKey("vmi")) {
      return false;
    }
    JsonObject vmi = released == null ? null : released.getJsonObject("vmi");
    boolean ofVmi =
        vmi != null
            && (vmi.getString("uid").equals(user)
                || claim.getName().startsWith(vmi.getString("name") + "-gpu-"));
    return ofVmi
        || List.of(annotation.split("[,\"]", -1)).contains(claim.getName())
        || (released == null
            && !annotation.isEmpty()
            && claim.getOwnerReferences().stream()
                .anyMatch(owner -> pod.hasOwnerReferenceFor(owner.getUid())));
  }

  private static List<Held> charged(PromisesSnapshot cluster) {
    Map<String, String> resources = new HashMap<>();
    cluster
        .ofKind("GPUClass")
        .forEach(
            each ->
                resources.put(
                    each.getMetadata().getName(),
                    requireNonNullElse(
                        each.get("spec", "source", "devicePlugin", "resourceName"),
                        "nvidia.com/gpu")));
    Map<String, Long> sizes = new HashMap<>();
    cluster
        .ofKind("GPUClass")
        .forEach(
            each ->
                sizes.put(
                    each.getMetadata().getName(),
                    milli(
                        new Quantity(
                            requireNonNullElse(each.<Object>get("spec", "unitSize"), 1)
                                .toString()))));
    List<Held> charged = new ArrayList<>();
    for (GenericKubernetesResource claim : cluster.ofKind("GPUClaim")) {
      if (isHeld(claim) || "Lost".equals(claim.get("status", "phase"))) {
        String className = claim.get("spec", "className");
        Number count = claim.get("spec", "count");
        charged.add(
            new Held(
                claim.getMetadata(),
                className,
                resources.getOrDefault(className, ""),
                count.longValue() * 1000,
                (double) sizes.getOrDefault(className, 1000L),
                isHeld(claim) ? claim.get("status", "nodeName") : null,
                claim.get("status", "attachedTo", "uid")));
      }
    }
    return charged;
  }

  private static boolean isHeld(GenericKubernetesResource claim) {
    String phase = claim.get("status", "phase");
    return "Bound".equals(phase) || "Attached".equals(phase);
  }

  private static long milli(Quantity quantity) {
    return quantity == null ? 0 : quantity.getNumericalAmount().multiply(THOUSAND).longValueExact();
  }
}
