package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.template.PodTemplate;
import dev.berth.core.pods.PodState;
import dev.berth.core.topology.Member;
import dev.berth.core.topology.PodSets;
import dev.berth.core.topology.RankAssigner;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which vacant slot each waiting pod of a placed gang is to take, or which slot it needs. */
final class SlotMatcher {
  private static final String NODE = "node";

  final Map<Slots.State, PodState> offers = new LinkedHashMap<>();

  /**
   * The pods that need a slot which holds nothing, or too little. It may be past the end of its
   * set, or of a set that has none yet.
   */
  final Map<PodState, SlotId> wanted = new LinkedHashMap<>();

  /** Why each other waiting pod gets none. */
  final Map<PodState, WaitingCondition> held = new LinkedHashMap<>();

  /** By set, why its pods' labels were not followed. */
  final Map<String, String> unranked = new LinkedHashMap<>();

  private final Cluster cluster;
  private final Gang gang;
  private final Slots slots;
  private final @Nullable OwnerFact owner;

  /**
   * The vacant slots that no pod has been given, and those whose pod is ending and has no successor
   * yet.
   */
  private final Set<Slots.State> free = new LinkedHashSet<>();

  private final Set<Slots.State> ending = new LinkedHashSet<>();

  /** The slots that hold nothing, and that a pod is to get. */
  private final Set<SlotId> added = new HashSet<>();

  SlotMatcher(Cluster cluster, Gang gang, @Nullable OwnerFact owner) {
    this.cluster = cluster;
    this.gang = gang;
    this.slots = gang.slots;
    this.owner = owner;
    slots.states().stream().filter(Slots.State::vacant).forEach(free::add);
    slots.states().stream().filter(SlotMatcher::isEnding).forEach(ending::add);
    Map<PodState, String> rest = new LinkedHashMap<>();
    gang.waiting().forEach(pod -> rest.put(pod, setOf(pod.fact())));
    slots.sets().forEach(set -> seatByRank(set, rest));
    // Pods that a slot suits go first, so that no slot is changed for one pod and then again for
    // another.
    seat(
        rest,
        (state, pod) -> state.demand.equals(pod.demand().withoutRules()) && admits(state, pod));
    seat(rest, (state, pod) -> isExact(state, pod) && admits(state, pod));
    seat(rest, (state, pod) -> isExact(state, pod));
    seat(rest, this::holds);
    rest.forEach(this::findAnother);
  }

  /** Whether a slot holds GPUs that its pod, and so its set from now on, does not ask for. */
  static boolean hasSpareDevices(Slots.State state, PodFact pod) {
    return state.demand.requests().minus(pod.demand().requests()).hasDevices();
  }

  /** While the owner cannot be read, a gang's only set is that of all its pods. */
  private String setOf(PodFact pod) {
    if (gang.owner != null && owner == null) {
      return slots.sets().size() == 1
          ? slots.sets().get(0).name()
          : requireNonNull(pod.gang()).set();
    }
    return PodSets.setOf(pod, owner);
  }

  /** A pod that is ending keeps its slot and not its rank, which its successor already has. */
  private void seatByRank(SlotSet set, Map<PodState, String> rest) {
    List<PodState> waiting =
        rest.keySet().stream().filter(pod -> set.name().equals(rest.get(pod))).toList();
    if (waiting.isEmpty()) {
      return;
    }
    List<Slots.State> states = slots.of(set);
    List<Member> members =
        Stream.concat(
                states.stream()
                    .filter(state -> !isEnding(state))
                    .flatMap(state -> Stream.ofNullable(state.pod)),
                waiting.stream())
            .map(SlotMatcher::member)
            .toList();
    if (members.stream()
        .noneMatch(member -> member.labels().containsKey(set.indexing().indexLabel()))) {
      return;
    }
    Assignment hosts =
        new Assignment(
            List.of(NODE),
            states.stream()
                .map(state -> new Assignment.Domain(List.of(state.slot.node()), 1))
                .toList());
    String cause =
        RankAssigner.of(
                new RankAssigner.Plan(hosts, states.size(), set.indexing(), set.offset(), hosts),
                members,
                domain -> true)
            .unranked();
    if (cause != null) {
      unranked.put(set.name(), cause);
      return;
    }
    for (PodState pod : waiting) {
      Slots.State own = requireNonNull(slots.ofRank(set, pod.fact()));
      Slots.State state =
          own.pod == null || isEnding(own)
              ? own
              : slots.on(own.slot.node()).stream()
                  .filter(
                      other ->
                          free.contains(other)
                              && other.position.set().equals(set.name())
                              && isExact(other, pod.fact()))
                  .findFirst()
                  .orElse(own);
      if (state.slot.done()
          ? mayGrow(set.name(), pod.fact()) && added.add(state.position)
          : free.remove(state) || ending.remove(state)) {
        rest.remove(pod);
        take(state, pod);
      }
    }
  }

  private void seat(Map<PodState, String> rest, BiPredicate<Slots.State, PodFact> suits) {
    for (PodState pod : List.copyOf(rest.keySet())) {
      first(free, requireNonNull(rest.get(pod)), state -> suits.test(state, pod.fact()))
          .ifPresent(
              state -> {
                free.remove(state);
                rest.remove(pod);
                offers.put(state, pod);
              });
    }
  }

  /** A slot that is vacant or about to be comes before a new one. */
  private void findAnother(PodState pod, String name) {
    Optional<Slots.State> soon =
        first(ending, name, state -> holds(state, pod.fact()))
            .or(() -> first(free, name, any -> true))
            .or(() -> first(ending, name, any -> true));
    if (soon.isPresent()) {
      free.remove(soon.get());
      ending.remove(soon.get());
      take(soon.get(), pod);
    } else if (mayGrow(name, pod.fact())) {
      String set =
          gang.owner != null || slots.sets().stream().anyMatch(each -> each.name().equals(name))
              ? name
              : slots.sets().get(0).name();
      List<Slot> own =
          slots.sets().stream()
              .filter(each -> each.name().equals(set))
              .findAny()
              .map(SlotSet::slots)
              .orElse(List.of());
      wanted.put(
          pod,
          IntStream.iterate(0, rank -> rank + 1)
              .filter(rank -> rank >= own.size() || own.get(rank).done())
              .mapToObj(rank -> new SlotId(set, rank))
              .filter(added::add)
              .findFirst()
              .orElseThrow());
    } else {
      held.put(
          pod,
          Reason.GANG_CHANGED.because(
              "all %d slots of its gang are taken, and %s"
                  .formatted(
                      slots.live(),
                      gang.owner == null
                          ? "its size allows no more"
                          : "its owner asks for no more; it takes the slot of a pod that ends")));
    }
  }

  private void take(Slots.State state, PodState pod) {
    PodState leaving = state.pod;
    if (leaving != null) {
      held.put(
          pod,
          Reason.SLOT_IN_USE.because(
              "its slot on node %s is held by %s, which is still ending"
                  .formatted(state.slot.node(), leaving.ref().phrase())));
    } else if (!state.slot.done() && holds(state, pod.fact())) {
      offers.put(state, pod);
    } else {
      wanted.put(pod, state.position);
    }
  }

  /** Plain pods take any slot that holds them, and their own set's first. */
  private Optional<Slots.State> first(
      Set<Slots.State> states, String set, Predicate<Slots.State> suits) {
    Optional<Slots.State> own =
        states.stream().filter(state -> state.position.set().equals(set)).filter(suits).findFirst();
    return own.isPresent() || gang.owner != null ? own : states.stream().filter(suits).findFirst();
  }

  /** A controller's plain pods may pass the gang's size, as in a rolling update. */
  private boolean mayGrow(String name, PodFact pod) {
    if (slots.live() + added.size() >= GangMarks.MAX_SIZE) {
      return false;
    }
    if (gang.owner == null) {
      return pod.controller() != null || slots.live() + added.size() < gang.size;
    }
    OwnerFact.Part part = owner == null ? null : owner.part(name);
    SlotSet set =
        slots.sets().stream().filter(each -> each.name().equals(name)).findAny().orElse(null);
    if (part == null || set == null) {
      return part != null && part.needed() > 0;
    }
    int most =
        Math.min(set.slots().size(), SlotNeeds.isSizedByPods(owner) ? set.size() : part.needed());
    return set.live() + added.stream().filter(id -> id.set().equals(name)).count() < most;
  }

  private boolean isExact(Slots.State state, PodFact pod) {
    return holds(state, pod) && !hasSpareDevices(state, pod);
  }

  /** A sidecar adds to a pod what its template, and so its slot, could not show. */
  private boolean holds(Slots.State state, PodFact pod) {
    OwnerFact.Part part = owner == null ? null : owner.part(state.position.set());
    PodTemplate template = part == null ? null : part.template();
    return state.demand.covers(pod.demand())
        || (template != null
            && state.demand.covers(template.pod().demand())
            && state.demand.sharesAs(pod.demand())
            && !pod.demand().requests().minus(state.demand.requests()).hasDevices());
  }

  private boolean admits(Slots.State state, PodFact pod) {
    NodeFact node = cluster.nodeFact(state.slot.node());
    return node == null
        || (pod.demand().nodeRules().selects(node)
            && cluster.volumes().reach(pod).check(node) == null);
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
        false);
  }
}
