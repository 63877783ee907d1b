package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.ClassFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.template.PodDefaults;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The facts of a scenario, with one for each name where the API server allows no more. */
final class ScenarioFacts {
  /** The start of the uid that an object without one is given. */
  static final String NEW = "new-";

  private record Name(String kind, Key key) {}

  final PodDefaults defaults = new PodDefaults();
  private final Map<Object, Fact> facts = new LinkedHashMap<>();
  private final Instant now;
  private int made;

  ScenarioFacts(Instant now) {
    this.now = now;
  }

  List<Fact> list() {
    return List.copyOf(facts.values());
  }

  <F extends Fact> Stream<F> all(Class<F> type) {
    return facts.values().stream().filter(type::isInstance).map(type::cast);
  }

  /** A claim's spec cannot change, so one that exists stays as it is. */
  void put(Fact fact) {
    if (!((fact instanceof ClaimFact || fact instanceof ResourceClaimFact)
        && fact.uid().startsWith(NEW)
        && facts.containsKey(identity(fact)))) {
      facts.put(identity(fact), fact);
      defaults.apply(Change.seen(fact));
    }
  }

  void remove(Fact fact) {
    facts.remove(identity(fact));
  }

  /** The fact that has this one's kind and name. */
  Optional<Fact> namesake(Fact fact) {
    return Optional.ofNullable(facts.get(identity(fact)));
  }

  Optional<PodFact> pod(Key key) {
    return Optional.ofNullable((PodSeen) facts.get(new Name("Pod", key))).map(PodSeen::pod);
  }

  Optional<OwnerFact> owner(Document document) {
    return all(OwnerFact.class)
        .filter(
            owner ->
                owner.self().kind().equals(document.kind())
                    && new Key(owner.namespace(), owner.self().name()).equals(document.key()))
        .findFirst();
  }

  NodeFact node(String name) {
    if (facts.get(new Name("Node", new Key("", name))) instanceof NodeFact node) {
      return node;
    }
    throw new InputException("there is no node " + name);
  }

  List<String> gpuResources(Settings settings) {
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
  Document stamp(Document document, String namespace) {
    Map<String, Object> metadata = document.metadata().getMap();
    made++;
    metadata.putIfAbsent("name", Trees.string(metadata, "generateName") + made);
    metadata.putIfAbsent("uid", NEW + made);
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
  static Document asJoined(Document node) {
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
}
