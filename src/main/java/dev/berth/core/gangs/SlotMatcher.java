package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.Member;
import dev.berth.core.topology.PodSets;
import dev.berth.core.topology.RankAssigner;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which vacant slot each waiting pod of a placed gang is to take. */
final class SlotMatcher {
  private static final String NODE = "node";

  final Map<Slots.State, PodState> offers = new LinkedHashMap<>();

  /** Why each other waiting pod gets none. */
  final Map<PodState, WaitingCondition> held = new LinkedHashMap<>();

  /** By set, why its pods' labels were not followed. */
  final Map<String, String> unranked = new LinkedHashMap<>();

  private final Slots slots;
  private final @Nullable OwnerFact owner;

  SlotMatcher(Gang gang, @Nullable OwnerFact owner) {
    this.slots = gang.slots;
    this.owner = owner;
    Map<String, List<PodState>> bySet = new HashMap<>();
    for (PodState pod : gang.waiting()) {
      SlotSet set = setFor(pod.fact());
      if (set == null) {
        held.put(pod, changed("the pod asks for more than its slot holds, or for something else"));
      } else {
        bySet.computeIfAbsent(set.name(), name -> new ArrayList<>()).add(pod);
      }
    }
    slots.sets().stream()
        .filter(set -> bySet.containsKey(set.name()))
        .forEach(set -> seat(set, requireNonNull(bySet.get(set.name()))));
  }

  private @Nullable SlotSet setFor(PodFact pod) {
    String name = PodSets.setOf(pod, owner);
    OwnerFact.Part part = owner == null ? null : owner.part(name);
    PodFact template = part == null ? null : part.template();
    return slots.sets().stream()
        .filter(
            set ->
                set.name().equals(name)
                    || (owner == null && slots.of(set).stream().anyMatch(Slots.State::vacant)))
        .filter(set -> set.covers(pod.demand()) || grewOnAdmission(set, pod, template))
        .min(
            Comparator.comparing(
                    (SlotSet set) ->
                        owner == null
                            && slots.of(set).stream()
                                .allMatch(state -> !state.vacant() && !isEnding(state)))
                .thenComparing(set -> !set.name().equals(name)))
        .orElse(null);
  }

  /** A sidecar or a LimitRange adds to a pod what its template, and so its slot, could not show. */
  private static boolean grewOnAdmission(SlotSet set, PodFact pod, @Nullable PodFact template) {
    return template != null
        && set.covers(template.demand())
        && set.sharesAs(pod.demand())
        && !pod.demand().requests().minus(set.demand().requests()).hasDevices();
  }

  /** A pod that is ending keeps its slot and not its rank, which its successor already has. */
  private void seat(SlotSet set, List<PodState> waiting) {
    List<Slots.State> states = slots.of(set);
    Map<Member, PodState> members = new LinkedHashMap<>();
    Stream.concat(
            states.stream()
                .filter(state -> !isEnding(state))
                .flatMap(c -> Stream.ofNullable(c.pod)),
            waiting.stream())
        .forEach(pod -> members.put(member(pod), pod));
    RankAssigner.Plan plan =
        new RankAssigner.Plan(
            assignment(states.stream()),
            states.size(),
            set.indexing(),
            set.offset(),
            assignment(states.stream().filter(state -> !state.slot.done() && !isEnding(state))));
    RankAssigner.Result result =
        RankAssigner.of(plan, List.copyOf(members.keySet()), domain -> true);
    if (result.unranked() != null) {
      unranked.put(set.name(), result.unranked());
    }
    Set<PodState> left = new LinkedHashSet<>(waiting);
    result
        .domains()
        .forEach(
            (member, domain) -> {
              PodState pod = requireNonNull(members.get(member));
              if (offerOn(domain.get(0), set, pod)) {
                left.remove(pod);
              }
            });
    for (PodState pod : left) {
      Optional<Slots.State> any = states.stream().filter(this::isFree).findFirst();
      if (any.isPresent()) {
        offers.put(any.get(), pod);
      } else {
        held.put(
            pod,
            states.stream().anyMatch(SlotMatcher::isEnding)
                ? Reason.SLOT_IN_USE.because("it takes the slot of a pod that is still ending")
                : changed(
                    "all %d slots of its set are taken"
                        .formatted(states.stream().filter(state -> !state.slot.done()).count())));
      }
    }
  }

  /**
   * Returns whether that settles the pod: it has a slot on the node, or must wait for one there.
   */
  private boolean offerOn(String node, SlotSet set, PodState pod) {
    List<Slots.State> there =
        Stream.concat(Stream.ofNullable(slots.ofRank(set, pod.fact())), slots.on(node).stream())
            .filter(
                state -> state.slot.node().equals(node) && state.position.set().equals(set.name()))
            .filter(state -> isFree(state) || isEnding(state))
            .toList();
    if (there.isEmpty()) {
      return false;
    }
    Slots.State own = slots.ofRank(set, pod.fact());
    Slots.State state =
        own != null && there.contains(own) && !unranked.containsKey(set.name())
            ? own
            : there.stream().filter(this::isFree).findFirst().orElse(there.get(0));
    PodState leaving = state.pod;
    if (leaving == null) {
      offers.put(state, pod);
    } else {
      held.put(
          pod,
          Reason.SLOT_IN_USE.because(
              "its slot on node %s is held by %s, which is still ending"
                  .formatted(node, leaving.ref().phrase())));
    }
    return true;
  }

  private boolean isFree(Slots.State state) {
    return state.vacant() && !offers.containsKey(state);
  }

  private static boolean isEnding(Slots.State state) {
    return state.pod != null && state.pod.fact().terminating();
  }

  private static Member member(PodState pod) {
    String node = pod.node();
    return new Member(
        pod.ref(),
        pod.fact().labels(),
        node == null ? Map.of() : Map.of(NODE, node),
        node != null,
        node == null);
  }

  private static Assignment assignment(Stream<Slots.State> states) {
    return new Assignment(
        List.of(NODE),
        states.map(state -> new Assignment.Domain(List.of(state.slot.node()), 1)).toList());
  }

  private static WaitingCondition changed(String cause) {
    return Reason.GANG_CHANGED.because(
        cause + "; the gang is placed afresh once none of its released pods is left");
  }
}
