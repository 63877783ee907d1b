package dev.berth.testing;

import static dev.berth.testing.PromisesSnapshot.annotation;

import dev.berth.api.Names;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Node;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Quantity;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The promises about evictions and GPU-hours. They are about the order of writes to several kinds,
 * so this collects each state of each object and then goes through them by resourceVersion.
 */
public final class PromisesOfPreemption {
  private interface State {}

  /** The little of a pod that is needed, since a long run has tens of thousands of states. */
  private record PodState(
      String uid,
      String namespace,
      String name,
      String node,
      long gpus,
      List<String> groups,
      Instant released,
      boolean fixed,
      boolean optsIn,
      String gang,
      boolean onClaims,
      boolean gated,
      boolean ending,
      Instant marked)
      implements State {}

  private record Custom(String kind, String name, JsonObject json) implements State {}

  private record Write(long version, State state, boolean gone) {}

  private final List<Write> writes = new ArrayList<>();
  private final Map<String, State> latest = new HashMap<>();
  private final Map<String, Long> nodeGpus = new HashMap<>();
  private final Map<String, Long> nodeSlices = new HashMap<>();
  private Duration minRunTime = Duration.ZERO;

  public synchronized void expectMinRunTime(Duration time) {
    minRunTime = time;
  }

  /** Takes one state of a pod, a node, a GPUBudget or a GPUPreemption. */
  public synchronized void see(HasMetadata object, long version, boolean gone) {
    if (object instanceof Node node) {
      Quantity gpus = node.getStatus().getAllocatable().get("nvidia.com/gpu");
      nodeGpus.merge(
          node.getMetadata().getName(),
          gpus == null
              ? (PromisesOfDevices.hasDra(node) ? Dra.MOST_GPUS : 0)
              : gpus.getNumericalAmount().longValue(),
          Math::max);
      nodeSlices.merge(
          node.getMetadata().getName(),
          node.getStatus().getAllocatable().entrySet().stream()
              .filter(resource -> resource.getKey().startsWith("nvidia.com/mig-"))
              .mapToLong(resource -> resource.getValue().getNumericalAmount().longValue())
              .sum(),
          Math::max);
    } else if (object instanceof Pod
        || List.of("GPUBudget", "GPUPreemption").contains(object.getKind())) {
      State state =
          object instanceof Pod pod
              ? state(pod)
              : new Custom(
                  object.getKind(),
                  object.getMetadata().getName(),
                  new JsonObject(((GenericKubernetesResource) object).getAdditionalProperties())
                      .copy());
      if (gone || !state.equals(latest.put(object.getMetadata().getUid(), state))) {
        writes.add(new Write(version, state, gone));
      }
    }
  }

  /**
   * What was broken so far, given the message of the Event PreemptionAbandoned by the uid of each
   * waiter that has one.
   */
  public synchronized List<String> broken(Map<String, String> abandoned) {
    Replay replay = new Replay(abandoned);
    writes.stream().sorted(Comparator.comparingLong(Write::version)).forEach(replay::apply);
    return List.copyOf(replay.broken);
  }

  /** A record outlives neither its waiter nor its victims. */
  static Stream<String> leftOver(PromisesSnapshot cluster) {
    Set<String> gated =
        cluster.livePods().stream()
            .filter(PromisesSnapshot::isGated)
            .map(pod -> pod.getMetadata().getUid())
            .collect(Collectors.toSet());
    return cluster.ofKind("GPUPreemption").stream()
        .filter(
            record ->
                gated.isEmpty()
                    || ("Pod".equals(record.get("spec", "waiter", "kind"))
                        && !gated.contains(record.<String>get("spec", "waiter", "uid"))))
        .filter(record -> !"GPUClaim".equals(record.get("spec", "waiter", "kind")))
        .map(record -> "GPUPreemption " + record.getMetadata().getName() + " has no waiter");
  }

  private static PodState state(Pod pod) {
    Map<String, String> marks = pod.getMetadata().getAnnotations();
    JsonObject releasedFor = new JsonObject(marks.getOrDefault(Names.RELEASED_FOR, "{}"));
    JsonObject gang = releasedFor.getJsonObject("gang");
    boolean fixed =
        !marks.containsKey(Names.NODE)
            || releasedFor.containsKey("claims")
            || releasedFor.containsKey("vmi")
            || (gang == null && "false".equals(marks.get(Names.PREEMPTIBLE)))
            || releasedFor.containsKey("fixed");
    Instant marked =
        pod.getStatus().getConditions().stream()
            .filter(
                each ->
                    each.getType().equals("DisruptionTarget")
                        && String.valueOf(each.getMessage()).startsWith("berth:"))
            .map(each -> Instant.parse(each.getLastTransitionTime()))
            .findAny()
            .orElse(null);
    long gpus =
        pod.getSpec().getContainers().stream()
            .flatMap(container -> Stream.ofNullable(container.getResources()))
            .flatMap(resources -> Stream.ofNullable(resources.getLimits().get("nvidia.com/gpu")))
            .mapToLong(amount -> amount.getNumericalAmount().longValue())
            .sum();
    return new PodState(
        pod.getMetadata().getUid(),
        pod.getMetadata().getNamespace(),
        PromisesSnapshot.name(pod),
        PromisesSnapshot.nodeOf(pod).orElse(""),
        PromisesSnapshot.isReservation(pod) ? 0 : gpus,
        PromisesSnapshot.isReservation(pod) ? List.of() : PromisesSnapshot.groupsOf(pod),
        annotation(pod, Names.RELEASED_AT).map(Instant::parse).orElse(null),
        fixed,
        marks.containsKey(Names.RUN_TIME) || "true".equals(marks.get(Names.MOVABLE)),
        gang == null
            ? ""
            : pod.getMetadata().getNamespace()
                + gang.getString("kind")
                + gang.getString("name")
                + gang.getString("groupIndex"),
        marks.containsKey(Names.CLAIMS),
        PromisesSnapshot.isGated(pod),
        pod.getMetadata().getDeletionTimestamp() != null || !PromisesSnapshot.isLive(pod),
        marked);
  }

  private static Stream<JsonObject> objects(JsonObject parent, String list) {
    JsonArray items = parent.getJsonArray(list, new JsonArray());
    return IntStream.range(0, items.size()).mapToObj(items::getJsonObject);
  }

  private static Stream<JsonObject> victims(JsonObject record) {
    return objects(record.getJsonObject("spec"), "victims");
  }

  private static List<String> uids(JsonObject victim) {
    return objects(victim, "pods").map(pod -> pod.getString("uid")).toList();
  }

  /** The cluster, write by write. */
  private final class Replay {
    final Set<String> broken = new LinkedHashSet<>();
    private final Map<String, String> abandoned;
    private final Map<String, PodState> pods = new HashMap<>();
    private final Map<String, JsonObject> budgets = new HashMap<>();
    private final Map<String, JsonObject> evicting = new LinkedHashMap<>();

    /**
     * By pod, the latest record that listed it when it was marked. An earlier one may be on its way
     * out.
     */
    private final Map<String, String> marked = new HashMap<>();

    /** By record, the pod that was released into its room. */
    private final Map<String, String> intruders = new HashMap<>();

    Replay(Map<String, String> abandoned) {
      this.abandoned = abandoned;
    }

    void apply(Write write) {
      if (write.state() instanceof PodState pod) {
        apply(pod, write.gone());
      } else if (write.state() instanceof Custom budget && budget.kind().equals("GPUBudget")) {
        JsonObject before =
            write.gone()
                ? budgets.remove(budget.name())
                : budgets.put(budget.name(), budget.json());
        if (before != null) {
          checkHours(budget.name(), usage(before), usage(budget.json()));
        }
      } else if (write.state() instanceof Custom record) {
        boolean evicts =
            !write.gone()
                && "Evicting".equals(record.json().getJsonObject("status").getString("phase"));
        JsonObject before =
            evicts ? evicting.put(record.name(), record.json()) : evicting.remove(record.name());
        if (evicts && before == null) {
          victims(record.json())
              .forEach(
                  victim ->
                      checkAllowed(
                          victim, record.json().getJsonObject("spec").getJsonObject("waiter")));
        } else if (!evicts && before != null) {
          checkEnd(record.name(), before);
        }
      }
    }

    private void apply(PodState pod, boolean gone) {
      PodState before = pods.get(pod.uid());
      boolean released =
          before != null && before.gated() && !pod.gated() && pod.released() != null && !gone;
      long lacked = released ? lacking(pod.node()) : 0;
      pods.compute(pod.uid(), (uid, old) -> gone ? null : pod);
      if (released && lacked <= 0 && lacking(pod.node()) > 0) {
        evicting.forEach(
            (name, record) -> {
              if (roomOn(record, pod.node()).findAny().isPresent()) {
                intruders.put(name, pod.name());
              }
            });
      }
      if (pod.marked() != null && marked.putIfAbsent(pod.uid(), "") == null) {
        JsonObject victim = null;
        for (Map.Entry<String, JsonObject> record : evicting.entrySet()) {
          for (JsonObject each : victims(record.getValue()).toList()) {
            if (uids(each).contains(pod.uid())) {
              victim = each;
              marked.put(pod.uid(), record.getKey());
            }
          }
        }
        if (victim == null) {
          broken.add("pod " + pod.name() + " was evicted, and no Evicting record lists it");
          return;
        }
        // The condition has whole seconds. A gang has run since its oldest slot was given.
        Instant since =
            pod.gang().isEmpty() ? pod.released() : Instant.parse(victim.getString("releasedAt"));
        if (!victim.getString("cause").equals("Overrun")
            && before != null
            && !before.ending()
            && pod.marked().plusSeconds(1).isBefore(since.plus(minRunTime))) {
          broken.add("pod " + pod.name() + " was evicted before its least run time");
        }
      }
    }

    private void checkAllowed(JsonObject victim, JsonObject waiter) {
      String cause = victim.getString("cause");
      boolean byAnnotation = cause.equals("Overrun") || cause.equals("Move");
      List<PodState> own =
          uids(victim).stream()
              .map(pods::get)
              .filter(Objects::nonNull)
              .filter(pod -> !pod.gated())
              .toList();
      for (PodState pod : own) {
        if (pod.fixed()) {
          broken.add("pod " + pod.name() + " is fixed, and a victim");
        }
        // A gang has the run time of the pod that was its oldest when it was placed.
        if (byAnnotation ? !pod.optsIn() && pod.gang().isEmpty() : !isMember(pod.namespace())) {
          broken.add("pod " + pod.name() + " is a victim, and has not opted in");
        }
        if (!byAnnotation
            && "Guaranteed".equals(victim.getString("tier"))
            && !pod.namespace().equals(waiter.getString("namespace"))) {
          broken.add("pod " + pod.name() + " is Guaranteed, and a victim of another namespace");
        }
        if (!pod.gang().isEmpty()
            && !victim.containsKey("slots")
            && victim.getJsonObject("unit").getString("kind").equals("GPUGang")
            && !pod.ending()) {
          pods.values().stream()
              .filter(
                  other ->
                      other.gang().equals(pod.gang())
                          && !other.ending()
                          && other.released().isAfter(Instant.parse(victim.getString("releasedAt")))
                          && !uids(victim).contains(other.uid()))
              .forEach(
                  other ->
                      broken.add("the gang of pod " + other.name() + " is evicted without it"));
        }
      }
    }

    private void checkEnd(String name, JsonObject record) {
      for (JsonObject victim : victims(record).toList()) {
        List<String> staying =
            uids(victim).stream()
                .map(pods::get)
                .filter(pod -> pod != null && !pod.ending())
                .map(PodState::name)
                .toList();
        if (!staying.isEmpty()
            && uids(victim).stream().map(marked::get).anyMatch(name::equals)
            && uids(victim).size() > 1) {
          broken.add("a gang was evicted, and " + staying + " of it stay");
        }
      }
      PodState waiter = pods.get(name);
      // One that goes back to Planned has touched no pod. A pod on claims is released after they
      // have their GPUs.
      boolean touched =
          victims(record)
              .flatMap(victim -> uids(victim).stream())
              .map(marked::get)
              .anyMatch(name::equals);
      if (touched
          && waiter != null
          && waiter.gated()
          && !waiter.ending()
          && !abandoned.containsKey(name)
          && !waiter.onClaims()) {
        broken.add(
            "pods were evicted for pod "
                + waiter.name()
                + ", which still waits and is not told why");
      }
      String intruder = intruders.remove(name);
      if (intruder != null && abandoned.getOrDefault(name, "").contains("room was lost")) {
        broken.add("pod " + intruder + " was given the room that was kept for " + name);
      }
    }

    /**
     * How many GPUs a node will lack for the gated pods that have room kept there, once all victims
     * have gone.
     */
    private long lacking(String node) {
      List<JsonObject> rooms =
          evicting.entrySet().stream()
              .filter(
                  record -> pods.containsKey(record.getKey()) && pods.get(record.getKey()).gated())
              .flatMap(record -> roomOn(record.getValue(), node))
              .toList();
      if (rooms.isEmpty()) {
        return 0;
      }
      Set<String> victims =
          evicting.values().stream()
              .flatMap(PromisesOfPreemption::victims)
              .flatMap(victim -> uids(victim).stream())
              .collect(Collectors.toSet());
      List<PodState> staying =
          pods.values().stream()
              .filter(
                  pod -> pod.node().equals(node) && !pod.ending() && !victims.contains(pod.uid()))
              .toList();
      return staying.stream().mapToLong(PodState::gpus).sum()
          + staying.stream().flatMap(pod -> pod.groups().stream()).distinct().count()
          + rooms.stream()
              .mapToLong(
                  room ->
                      Long.parseLong(
                          room.getJsonObject("holds")
                              .getJsonObject("requests")
                              .getString("nvidia.com/gpu", "0")))
              .sum()
          - nodeGpus.getOrDefault(node, 0L);
    }

    private static Stream<JsonObject> roomOn(JsonObject record, String node) {
      return objects(record.getJsonObject("spec"), "room")
          .filter(
              room -> room.getString("nodeName").equals(node) && !room.containsKey("successorOf"));
    }

    private boolean isMember(String namespace) {
      JsonObject spec =
          budgets
              .getOrDefault(namespace, JsonObject.of("spec", JsonObject.of()))
              .getJsonObject("spec");
      return spec.containsKey("fairShare")
          || (spec.containsKey("parent") && isMember(spec.getString("parent")));
    }

    private static JsonObject usage(JsonObject budget) {
      return budget.getJsonObject("status", JsonObject.of()).getJsonObject("usage");
    }

    /** A lost claim is charged and has no GPU, so the bound is twice what the nodes have. */
    private void checkHours(String budget, JsonObject before, JsonObject after) {
      if (before != null && after != null) {
        double added = after.getDouble("gpuHours") - before.getDouble("gpuHours");
        double hours =
            (double)
                    Duration.between(
                            Instant.parse(before.getString("at")),
                            Instant.parse(after.getString("at")))
                        .toMillis()
                / 3.6e6;
        if (added < 0
            && before
                .getString("at")
                .regionMatches(0, after.getString("at"), 0, "2030-01-01".length())) {
          broken.add("the GPU-hours of budget " + budget + " fell from " + before + " to " + after);
        }
        if (added
            > 1e-5
                + hours
                    * 2
                    * (double)
                        Stream.concat(nodeGpus.values().stream(), nodeSlices.values().stream())
                            .mapToLong(Long::longValue)
                            .sum()) {
          broken.add(
              "budget "
                  + budget
                  + " counts more GPU-hours than there were, from "
                  + before
                  + " to "
                  + after);
        }
      }
    }
  }
}
