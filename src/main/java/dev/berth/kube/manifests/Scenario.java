package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Durations;
import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.explain.DryRun;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.template.PodDefaults;
import dev.berth.core.report.Forecast;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.AutomaticGangs;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.kinds.Kind;
import dev.berth.kube.kinds.OwnerFacts;
import dev.berth.kube.kinds.PodTemplates;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A cluster's facts, with what a user asks "what if" about: objects as the API server and the
 * webhook would take them in, and nodes that are cordoned or gone.
 */
public final class Scenario {
  private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9.]*[a-z0-9])?");

  /** Roughly the most memory, and the most text to read, for all new pods together. */
  private static final long MAX_NEW_BYTES = 64 << 20;

  private record Name(String kind, Key key) {}

  private final Settings settings;
  private final Instant now;
  private final Map<Object, Fact> facts = new LinkedHashMap<>();
  private final Map<String, Integer> priorities = new HashMap<>();
  private final Map<Key, Document> podDocuments = new HashMap<>();
  private final List<Document> arrivals = new ArrayList<>();
  private final List<Document> workloads = new ArrayList<>();
  private final Map<Key, String> formerNodes = new HashMap<>();
  private final List<Forecast.Item> lost = new ArrayList<>();
  private final List<Forecast.Item> ignored = new ArrayList<>();
  private final PodDefaults defaults = new PodDefaults();
  private boolean disrupted;
  private boolean limited;
  private Runnable checkpoint = () -> {};

  private int made;

  public Scenario(List<Fact> existing, Settings settings, Instant now) {
    this.settings = settings;
    this.now = now;
    existing.forEach(this::put);
  }

  /** Refuses any question that is not answered this long from now. */
  public Scenario within(Duration limit) {
    limited = true;
    long deadline = System.nanoTime() + limit.toNanos();
    checkpoint =
        () -> {
          if (System.nanoTime() - deadline > 0) {
            throw new InputException(
                "this takes longer than the limit of "
                    + Durations.format(limit)
                    + "; ask about less, or use the command line");
          }
        };
    return this;
  }

  /** Takes in an object. One with no uid is new, or replaces the one of its name. */
  public void add(Document document, String defaultNamespace) {
    Optional<String> costly =
        limited
            ? DocumentFacts.reading(document, () -> CostlySelectors.in(document))
            : Optional.empty();
    if (costly.isPresent()) {
      throw document.error(
          "has a selector with "
              + costly.get()
              + ", whose cost is not bounded here; use the command line");
    }
    ApiType type = DocumentFacts.of(document);
    boolean isNew = Trees.string(document.json(), "metadata", "uid").isEmpty();
    DocumentFacts.reading(
        document, () -> stamp(document, type == null || type.namespaced() ? defaultNamespace : ""));
    if (isNew
        && (type != null || Replicas.makesPods(document))
        && !NAME.matcher(document.key().name()).matches()) {
      throw document.error(
          "a name has only lower-case letters, digits, - and ., and starts and ends with a letter or a digit");
    }
    if (document.kind().equals(DocumentFacts.PRIORITY_CLASS.kind())) {
      int value = Trees.integer(document.json().getValue("value")).orElse(0);
      priorities.put(document.key().name(), value);
      if (Boolean.TRUE.equals(document.json().getValue("globalDefault"))) {
        priorities.put("", value);
      }
    } else if (Replicas.makesPods(document)) {
      workloads.add(document);
    } else if (isNew
        && (type == null || OwnerFacts.CUSTOM.contains(type) || type.kind().equals("CronJob"))) {
      ignored.add(item(document, "", "its kind is not one that a plan looks into"));
    }
    if (ApiType.of(ObjectKind.POD).equals(type) && isNew) {
      arrivals.add(document);
    } else if (ApiType.of(ObjectKind.POD).equals(type)) {
      put(
          DocumentFacts.reading(
              document, () -> existing(DocumentFacts.as(document.json(), Pod.class))));
      podDocuments.put(document.key(), document);
    } else if (type != null) {
      put(
          DocumentFacts.fact(
              isNew && type.equals(Kind.NODE.type())
                  ? DocumentFacts.reading(document, () -> asJoined(document))
                  : document));
    }
  }

  private Fact existing(Pod pod) {
    return settings.observes()
        ? AsIf.observed(pod, settings).get(0)
        : PodFacts.seen(AsIf.stockScheduled(pod, settings));
  }

  public void cordon(String name) {
    put(node(name).asCordoned());
  }

  /** Takes a node away with its pods. Those that a controller would make again come back gated. */
  public void remove(String name) {
    facts.remove(identity(node(name)));
    disrupted = true;
    List<String> gpuResources = gpuResources();
    for (PodFact pod : all(PodSeen.class).map(PodSeen::pod).toList()) {
      if (name.equals(pod.scheduling().countsOn()) && !pod.finished()) {
        facts.remove(new Name("Pod", pod.ref().key()));
        Document document = podDocuments.get(pod.ref().key());
        if (!(AsIf.usesGpus(pod, gpuResources)
                || (settings.readsDra() && !pod.demand().devices().named().isEmpty()))
            || pod.ref().namespace().equals(settings.reservation().namespace())) {
          continue;
        }
        if (pod.controller() != null
            && pod.vmi() == null
            && document != null
            && !pod.terminating()) {
          formerNodes.put(pod.ref().key(), name);
          arrivals.add(Successors.of(document));
        } else {
          String why =
              pod.vmi() != null ? "its VMI ends with the node" : "nothing would make it again";
          lost.add(
              new Forecast.Item(
                  "pod",
                  pod.ref().namespace(),
                  pod.ref().name(),
                  "",
                  name,
                  "NodeRemoved",
                  why,
                  ""));
        }
      }
    }
  }

  /** The facts so far, with no new pods. */
  public ClusterSnapshot survey() {
    return new ClusterSnapshot(
        List.copyOf(facts.values()), settings.rules(), settings::policy, now, checkpoint);
  }

  public Forecast forecast() {
    Set<String> running =
        all(PodSeen.class)
            .flatMap(seen -> Stream.ofNullable(seen.pod().controller()))
            .map(Owner::uid)
            .collect(Collectors.toSet());
    List<Replicas> starting = new ArrayList<>();
    long pods = arrivals.size();
    long newBytes = 0;
    for (Document workload : workloads) {
      if (Successors.wouldStart(workload, running)) {
        Replicas replicas = DocumentFacts.reading(workload, () -> new Replicas(workload));
        starting.add(replicas);
        pods += replicas.count;
        newBytes += DocumentFacts.reading(workload, replicas::bytes);
      }
      if (pods > Replicas.MAX_PODS) {
        throw workload.error("brings the new pods past the limit of " + Replicas.MAX_PODS);
      }
      if (newBytes > MAX_NEW_BYTES) {
        throw workload.error(
            "brings the new pods' labels, annotations and rules past the limit of 64 MiB in all");
      }
    }
    List<String> gpuResources = gpuResources();
    Stream.concat(arrivals.stream(), starting.stream().flatMap(Replicas::pods))
        .forEach(pod -> put(DocumentFacts.reading(pod, () -> admit(pod, gpuResources))));
    Duration span = disrupted ? settings.lossGrace() : Duration.ZERO;
    return new DryRun(survey(), span).forecast(formerNodes).with(lost, ignored);
  }

  private PodSeen admit(Document document, List<String> gpuResources) {
    document.metadata().remove("uid");
    document.metadata().remove("creationTimestamp");
    ReleaseJson.remove(document.json());
    stamp(document, document.key().namespace());
    Pod pod = DocumentFacts.as(document.json(), Pod.class);
    pod.setStatus(null);
    Successors.check(document, pod);
    PodSpec spec = pod.getSpec();
    String label = pod.getMetadata().getLabels().getOrDefault(KaiNames.PRIORITY_CLASS, "");
    if (!label.isEmpty()
        && priorities.containsKey(label)
        && new AutomaticGangs(settings).isAdoptedFromKai(pod)) {
      spec.setPriorityClassName(label);
    }
    String priorityClass = Fields.text(spec.getPriorityClassName());
    if (spec.getPriority() == null
        && !priorityClass.isEmpty()
        && !priorities.containsKey(priorityClass)) {
      throw document.error(
          "the PriorityClass " + priorityClass + " is not known; add it to the input");
    }
    spec.setPriority(
        requireNonNullElse(spec.getPriority(), priorities.getOrDefault(priorityClass, 0)));
    AsIf.adopt(pod, settings);
    PodFact asked = PodFacts.of(pod);
    boolean berths = AsIf.wouldGate(pod, asked, gpuResources, settings);
    if (asked.scheduling().node() != null || settings.exempts(asked.ref().namespace()) || !berths) {
      ignored.add(
          item(
              document,
              Fields.text(spec.getNodeName()),
              berths
                  ? "it is counted, and Berth does not place it"
                  : PodClaims.asks(pod) && !settings.readsDra()
                      ? "its DRA devices are not counted, since gpuDrivers is empty"
                      : "it asks for no GPU, so the scheduler places it"));
    } else {
      AsIf.gate(pod);
    }
    PodSeen seen = PodFacts.seen(pod);
    PodFact admitted =
        seen.pod()
            .as(seen.pod().holder(), defaults.of(PodTemplates.of(pod, seen.pod(), List.of())));
    return new PodSeen(
        admitted, seen.version(), seen.waiting(), seen.hold(), seen.misplaced(), false);
  }

  private List<String> gpuResources() {
    return Stream.of(
            settings.gpuResources().stream(),
            all(ClassFact.class).map(each -> each.spec().resource()),
            all(DeviceClassFact.class)
                .filter(each -> settings.readsDra())
                .flatMap(each -> Stream.ofNullable(each.extendedResource())))
        .flatMap(names -> names)
        .toList();
  }

  /** Gives an object what the API server would. Each is a little younger than the one before. */
  private Document stamp(Document document, String namespace) {
    Map<String, Object> metadata = document.metadata().getMap();
    made++;
    metadata.putIfAbsent("name", Trees.string(metadata, "generateName") + made);
    metadata.putIfAbsent("uid", Successors.NEW + made);
    metadata.putIfAbsent("creationTimestamp", now.plusNanos(made).toString());
    metadata.put(
        "namespace",
        namespace.isEmpty()
            ? ""
            : requireNonNullElse(Fields.nonEmpty(document.key().namespace()), namespace));
    return document;
  }

  /**
   * A node that is written by hand is taken to be ready, and to have what every kubelet gives it.
   */
  private static Document asJoined(Document node) {
    JsonObject status = node.json().getJsonObject("status", new JsonObject());
    status.getMap().putIfAbsent("conditions", List.of(Map.of("type", "Ready", "status", "True")));
    JsonObject room = status.getJsonObject("allocatable", status.getJsonObject("capacity"));
    if (room == null) {
      throw node.error("has no status.allocatable");
    }
    room.getMap().putIfAbsent(Resources.PODS, "110");
    JsonObject labels = node.metadata().getJsonObject("labels", new JsonObject());
    labels.getMap().putIfAbsent(Names.HOSTNAME, node.key().name());
    node.metadata().put("labels", labels);
    node.json().put("status", status);
    return node;
  }

  private NodeFact node(String name) {
    if (facts.get(new Name("Node", new Key("", name))) instanceof NodeFact node) {
      return node;
    }
    throw new InputException("there is no node " + name);
  }

  private <F extends Fact> Stream<F> all(Class<F> type) {
    return facts.values().stream().filter(type::isInstance).map(type::cast);
  }

  /** A claim's spec cannot change, so one that exists stays as it is. */
  private void put(Fact fact) {
    if (!((fact instanceof ClaimFact || fact instanceof ResourceClaimFact)
        && fact.uid().startsWith(Successors.NEW)
        && facts.containsKey(identity(fact)))) {
      facts.put(identity(fact), fact);
      defaults.apply(Change.seen(fact));
    }
  }

  private static Object identity(Fact fact) {
    if (fact instanceof NodeFact node) {
      return new Name("Node", new Key("", node.name()));
    }
    if (fact instanceof PodSeen seen) {
      return new Name("Pod", seen.pod().ref().key());
    }
    if (fact instanceof ResourceClaimFact claim) {
      return new Name("ResourceClaim", claim.key());
    }
    Ref ref =
        fact instanceof BudgetFact budget
            ? budget.ref()
            : fact instanceof ClassFact gpuClass
                ? gpuClass.ref()
                : fact instanceof ClaimFact claim ? claim.ref() : null;
    return ref == null ? fact.uid() : new Name(ref.kind().noun(), ref.key());
  }

  private static Forecast.Item item(Document document, String node, String why) {
    return new Forecast.Item(
        document.kind().toLowerCase(Locale.ROOT),
        document.key().namespace(),
        document.key().name(),
        node,
        "",
        "",
        why,
        "");
  }
}
