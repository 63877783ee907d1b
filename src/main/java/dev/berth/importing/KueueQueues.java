package dev.berth.importing;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;
import static dev.berth.kube.json.Trees.string;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KueueNames;
import dev.berth.core.ledger.Limits;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads Kueue's ClusterQueues and cohorts. A nominal quota is a limit for a queue that is in no
 * cohort, and else a guarantee.
 */
final class KueueQueues {
  static final ApiType CLUSTER_QUEUE = type("ClusterQueue", false);
  static final ApiType LOCAL_QUEUE = type("LocalQueue", true);
  static final ApiType COHORT = type("Cohort", false);
  static final ApiType FLAVOR = type("ResourceFlavor", false);
  static final ApiType TOPOLOGY =
      new ApiType(KueueNames.GROUP, "v1beta2", "Topology", "topologies", false);

  /** The GPUs of one flavor. Its key is its class's, or else empty. */
  private record Quota(String key, String resource, long nominal, Optional<Long> borrowing) {}

  private final Sources sources;
  private final ClassImport classes;
  private final Map<String, Document> cohorts = new TreeMap<>();
  private final IdentityHashMap<Document, List<Quota>> quotas = new IdentityHashMap<>();

  /** Adds the flavors' classes, which come before those of node labels. */
  KueueQueues(Sources sources, ClassImport classes) {
    this.sources = sources;
    this.classes = classes;
    sources.of(COHORT).forEach(cohort -> cohorts.put(cohort.key().name(), cohort));
    for (Document each :
        Stream.concat(sources.of(CLUSTER_QUEUE).stream(), sources.of(COHORT).stream()).toList()) {
      quotas.put(each, quotas(each));
      if (!parent(each).isEmpty()) {
        cohorts.computeIfAbsent(
            parent(each),
            name ->
                new Document(
                    each.source(),
                    JsonObject.of("kind", COHORT.kind(), "metadata", JsonObject.of("name", name))));
      }
    }
    sources
        .of(TOPOLOGY)
        .forEach(
            each ->
                sources.note(
                    each,
                    "it is a setting of Berth: topology.levels="
                        + items(at(each.json(), "spec", "levels")).stream()
                            .map(level -> string(level, "nodeLabel"))
                            .collect(Collectors.joining(","))));
  }

  List<Queue> queues() {
    List<Queue> queues = new ArrayList<>();
    for (Document each :
        Stream.concat(cohorts.values().stream(), sources.of(CLUSTER_QUEUE).stream()).toList()) {
      List<Quota> all = below(each, new HashSet<>());
      if (all.isEmpty()) {
        sources.note(each, "it has no quota of GPUs");
      } else {
        queues.add(queue(each, all));
      }
    }
    return queues;
  }

  private Queue queue(Document source, List<Quota> all) {
    boolean cohort = source.kind().equals(COHORT.kind());
    boolean borrows = !parent(source).isEmpty();
    Map<String, Long> limits = new TreeMap<>();
    Map<String, Long> guarantee = new TreeMap<>();
    Set<String> unlimited = new HashSet<>();
    for (Quota quota : all) {
      for (String key :
          quota.key().isEmpty() ? List.of(Limits.TOTAL) : List.of(quota.key(), Limits.TOTAL)) {
        limits.merge(
            key, quota.nominal() + (borrows ? quota.borrowing().orElse(0L) : 0), Long::sum);
        unlimited.addAll(borrows && quota.borrowing().isEmpty() ? Set.of(key) : Set.of());
      }
      Optional<String> pool =
          quota.key().isEmpty() ? classes.onlyPool(quota.resource()) : Optional.of(quota.key());
      pool.ifPresent(name -> guarantee.merge(name, quota.nominal(), Long::sum));
      if (pool.isEmpty() && borrows) {
        sources.note(
            source,
            "a flavor of it is no one class, so its nominalQuota is no guarantee; divide that among the classes");
      }
    }
    limits.keySet().removeAll(unlimited);
    if (borrows
        && !cohort
        && Set.of("", "Never")
            .contains(string(source.json(), "spec", "preemption", "reclaimWithinCohort"))) {
      sources.note(
          source,
          "Kueue evicts nothing to give it its nominalQuota, and Berth will; remove fairShare to prevent that");
    }
    if (!Set.of("", "BestEffortFIFO").contains(string(source.json(), "spec", "queueingStrategy"))) {
      sources.note(source, "queueingStrategy: smaller waiters may pass until gangs.holdAfter");
    }
    if (!Set.of("", "None").contains(string(source.json(), "spec", "stopPolicy"))) {
      sources.note(source, "stopPolicy: set a limit of 0 to hold its workloads");
    }
    if (!Trees.fields(at(source.json(), "spec", "namespaceSelector")).isEmpty()) {
      sources.note(
          source,
          "namespaceSelector: only the namespaces that have a LocalQueue for it now get a budget");
    }
    sources.noteFields(
        source,
        "Berth has its own rules",
        "preemption",
        "flavorFungibility",
        "admissionChecks",
        "admissionChecksStrategy",
        "admissionScope");
    Set<String> namespaces =
        sources.of(LOCAL_QUEUE).stream()
            .filter(
                local ->
                    !cohort
                        && string(local.json(), "spec", "clusterQueue").equals(source.key().name()))
            .map(local -> requireNonNullElse(Fields.nonEmpty(local.key().namespace()), "default"))
            .collect(Collectors.toCollection(TreeSet::new));
    return new Queue(
        source,
        source.kind() + "/" + source.key().name(),
        borrows ? COHORT.kind() + "/" + parent(source) : "",
        limits,
        borrows || cohort ? guarantee : null,
        Queue.weight(sources, source, at(source.json(), "spec", "fairSharing", "weight")),
        namespaces);
  }

  /** A cohort has its own quotas and those of its members, whose borrowing is among themselves. */
  private List<Quota> below(Document source, Set<String> seen) {
    List<Quota> own = quotas.getOrDefault(source, List.of());
    List<Quota> all = new ArrayList<>(own);
    if (source.kind().equals(COHORT.kind()) && seen.add(source.key().name())) {
      Stream.concat(cohorts.values().stream(), sources.of(CLUSTER_QUEUE).stream())
          .filter(member -> parent(member).equals(source.key().name()))
          .flatMap(member -> below(member, seen).stream())
          .forEach(
              quota ->
                  all.add(
                      new Quota(
                          quota.key(),
                          quota.resource(),
                          quota.nominal(),
                          own.stream()
                              .filter(limit -> limit.key().equals(quota.key()))
                              .findAny()
                              .map(limit -> 0L))));
    }
    return all;
  }

  private List<Quota> quotas(Document source) {
    List<Quota> found = new ArrayList<>();
    Set<String> others = new TreeSet<>();
    for (Object flavor :
        items(at(source.json(), "spec", "resourceGroups")).stream()
            .flatMap(group -> items(at(group, "flavors")).stream())
            .toList()) {
      for (Object quota : items(at(flavor, "resources"))) {
        String resource = string(quota, "name");
        if (!sources.gpuResources().contains(resource)) {
          others.add(resource);
          continue;
        }
        Optional<Document> named =
            sources.of(FLAVOR).stream()
                .filter(each -> each.key().name().equals(string(flavor, "name")))
                .findAny();
        if (named.isEmpty()) {
          sources.note(
              source,
              "its ResourceFlavor "
                  + string(flavor, "name")
                  + " is not in the input, so that quota counts only under total");
        }
        if (at(quota, "lendingLimit") != null) {
          sources.note(
              source,
              "lendingLimit: all of a guarantee is lent while it is idle, and taken back when needed");
        }
        found.add(
            new Quota(
                named
                    .flatMap(each -> classes.ofFlavor(each, resource))
                    .map(name -> Limits.CLASS_PREFIX + name)
                    .orElse(""),
                resource,
                Sources.milli(source, at(quota, "nominalQuota")).orElse(0L),
                Sources.milli(source, at(quota, "borrowingLimit"))));
      }
    }
    if (!others.isEmpty()) {
      sources.note(
          source,
          "its quotas of "
              + String.join(", ", others)
              + ": Berth limits only GPUs; use a ResourceQuota");
    }
    return found;
  }

  /** The field's name depends on the kind and the version. */
  private static String parent(Document source) {
    return Stream.of("cohortName", "cohort", "parentName", "parent")
        .map(field -> string(source.json(), "spec", field))
        .collect(Collectors.joining());
  }

  private static ApiType type(String kind, boolean namespaced) {
    return new ApiType(
        KueueNames.GROUP, "v1beta2", kind, kind.toLowerCase(Locale.ROOT) + "s", namespaced);
  }
}
