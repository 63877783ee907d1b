package dev.berth.core.gangs;

import static java.util.Objects.requireNonNull;

import dev.berth.core.filter.Cluster;
import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Resources;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Rosters;
import dev.berth.core.report.Overview;
import dev.berth.core.topology.Member;
import dev.berth.core.topology.PodSets;
import dev.berth.core.topology.Ranks;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One gang's slots in the ledger, and the pods that are in them. A slot's entry has only what its
 * pod's does not, so the two count once.
 */
public final class Slots {
  /** One slot, with what is known of it. */
  static final class State {
    final SlotId position;
    final Holder holder;
    final Demand demand;
    final Slot slot;

    /** The id under which its shared GPUs are reserved and kept. */
    final long attempt;

    @Nullable PodState pod;
    boolean asked;
    boolean reserved;

    State(SlotId position, Holder holder, Demand demand, Slot slot, long attempt) {
      this.position = position;
      this.holder = holder;
      this.demand = demand;
      this.slot = slot;
      this.attempt = attempt;
    }

    /** That of its ledger entry. */
    String id() {
      return "slot/" + attempt;
    }

    private Overview.Rank describe(List<String> path) {
      return new Overview.Rank(
          position.set(),
          position.rank(),
          slot.node(),
          path,
          pod == null ? "" : pod.ref().name(),
          slot.done());
    }

    boolean vacant() {
      return pod == null && !slot.done();
    }
  }

  private final Cluster cluster;
  private final Rosters rosters;
  private List<SlotSet> sets = List.of();
  private Map<SlotId, State> states = new LinkedHashMap<>();
  private Map<String, List<State>> byNode = Map.of();
  private final Map<PodState, State> slotOfPod = new HashMap<>();

  Slots(Cluster cluster, Rosters rosters) {
    this.cluster = cluster;
    this.rosters = rosters;
  }

  List<SlotSet> sets() {
    return sets;
  }

  Collection<State> states() {
    return states.values();
  }

  List<State> of(SlotSet set) {
    return states.values().stream()
        .filter(state -> state.position.set().equals(set.name()))
        .toList();
  }

  List<State> on(String node) {
    return byNode.getOrDefault(node, List.of());
  }

  Set<String> nodes() {
    return byNode.keySet();
  }

  State at(SlotId position) {
    return requireNonNull(states.get(position));
  }

  /** Whether there is such a slot, and it holds room. */
  boolean isLive(SlotId position) {
    State state = states.get(position);
    return state != null && !state.slot.done();
  }

  boolean inSlot(PodState pod) {
    return slotOfPod.containsKey(pod);
  }

  boolean allVacant() {
    return slotOfPod.isEmpty();
  }

  /** How many slots hold room. */
  int live() {
    return sets.stream().mapToInt(SlotSet::live).sum();
  }

  /** What all slots that have not been given back stand for. */
  Resources requests() {
    return states.values().stream()
        .filter(state -> !state.slot.done())
        .map(state -> state.demand.ofContainers())
        .reduce(Resources.NONE, Resources::plus);
  }

  /** For {@code status}. {@code path} gives a node's place in the topology. */
  public List<Overview.Rank> describe(Function<String, List<String>> path) {
    return states.values().stream()
        .filter(state -> !state.slot.equals(Slot.UNUSED))
        .map(state -> state.describe(path.apply(state.slot.node())))
        .toList();
  }

  /** The slot of a pod's own rank, if its labels give it one in this set. */
  @Nullable State ofRank(SlotSet set, PodFact pod) {
    Member alone = new Member(pod.ref(), pod.labels(), Map.of(), false, false);
    return Ranks.of(set.indexing(), set.slots().size(), set.offset(), List.of(alone)).stream()
        .map(rank -> at(new SlotId(set.name(), rank.intValue())))
        .findFirst()
        .orElse(null);
  }

  /** The sets, with some slots changed. */
  List<SlotSet> edited(Collection<State> changed, Function<State, Slot> change) {
    Map<String, List<Slot>> slots = new HashMap<>();
    sets.forEach(set -> slots.put(set.name(), new ArrayList<>(set.slots())));
    changed.forEach(
        state ->
            requireNonNull(slots.get(state.position.set()))
                .set(state.position.rank(), change.apply(state)));
    return sets.stream().map(set -> set.with(requireNonNull(slots.get(set.name())))).toList();
  }

  /** Replaces the slots. Those that stay as they were keep their pods. */
  void assign(Holder gang, List<SlotSet> next, Collection<PodState> pods) {
    Map<SlotId, State> before = states;
    sets = List.copyOf(next);
    states = new LinkedHashMap<>();
    for (SlotSet set : sets) {
      for (int rank = 0; rank < set.slots().size(); rank++) {
        SlotId position = new SlotId(set.name(), rank);
        Slot slot = set.slots().get(rank);
        State old = before.get(position);
        boolean same =
            old != null && old.slot.equals(slot) && old.demand.equals(set.demandOf(slot));
        states.put(
            position, same ? requireNonNull(before.remove(position)) : open(gang, position, set));
      }
    }
    before.values().forEach(this::close);
    byNode = states.values().stream().collect(Collectors.groupingBy(state -> state.slot.node()));
    pods.stream()
        .sorted(Comparator.comparing(pod -> pod.fact().terminating()))
        .forEach(pod -> setPod(pod, true));
  }

  /** Puts a pod into a slot, just before its release is begun. */
  void occupy(PodState pod, State state) {
    state.pod = pod;
    slotOfPod.put(pod, state);
  }

  /** Takes in a pod's new state, or its end. */
  void setPod(PodState pod, boolean present) {
    State before = slotOfPod.remove(pod);
    if (before != null) {
      before.pod = null;
    }
    State state = !present ? null : before != null && isIn(pod, before) ? before : find(pod);
    if (state != null) {
      occupy(pod, state);
      account(state);
    }
    if (before != null && !before.equals(state)) {
      account(before);
    }
  }

  /** Works out anew what the slots on a node cost. */
  void recharge(String node) {
    on(node).forEach(this::account);
  }

  /**
   * The slot that a released pod is in. No mark on the pod says so: its node and shared GPUs do.
   */
  private @Nullable State find(PodState pod) {
    String node = pod.node();
    if (node == null) {
      return null;
    }
    GangMarks marks = requireNonNull(pod.decidedOn().gang());
    Demand demand = pod.fact().demand();
    boolean plain = marks.kind() == GangKind.PLAIN;
    String plainSet = plain && sets.size() > 1 ? PodSets.setOf(pod.decidedOn(), null) : "";
    return sets.stream()
        .filter(set -> plain || sets.size() == 1 || set.name().equals(marks.set()))
        .flatMap(
            set ->
                Stream.concat(
                    Stream.ofNullable(ofRank(set, pod.fact())),
                    on(node).stream().filter(state -> state.position.set().equals(set.name()))))
        .filter(
            state ->
                state.vacant()
                    && isIn(pod, state)
                    && (plain ? state.demand.covers(demand) : state.demand.sharesAs(demand)))
        .min(
            Comparator.comparing(
                    (State state) ->
                        !state.demand.requests().devices().equals(demand.requests().devices()))
                .thenComparing(state -> !state.demand.requests().equals(demand.requests()))
                .thenComparing(state -> !state.position.set().equals(plainSet)))
        .orElse(null);
  }

  private static boolean isIn(PodState pod, State state) {
    return state.slot.node().equals(pod.node()) && state.slot.groups().equals(pod.groups());
  }

  private State open(Holder gang, SlotId position, SlotSet set) {
    long attempt = rosters.newAttemptId();
    Slot slot = set.slots().get(position.rank());
    State state = new State(position, gang, set.demandOf(slot), slot, attempt);
    rosters.enrol(state.id(), slot.groups(), attempt);
    account(state);
    return state;
  }

  private void close(State state) {
    slotOfPod.remove(state.pod);
    rosters.remove(state.id());
    cluster.ledger().replace(state.id(), null);
  }

  private void account(State state) {
    String node = state.slot.node();
    Demand rest =
        state.pod == null
            ? state.demand
            : Demand.taking(
                state.demand.requests().minus(state.pod.fact().demand().requests()),
                null,
                List.of());
    // The slot pays for a pod that is written off, since that pod's successor is not charged anew.
    boolean writtenOff = state.pod != null && state.pod.writtenOff();
    List<Charge> charges = cluster.pricing().onNode(writtenOff ? state.demand : rest, node);
    boolean takes =
        !state.slot.done()
            && !node.isEmpty()
            && (writtenOff || !rest.requests().amounts().isEmpty());
    Usage usage = Usage.planned(state.id(), state.holder, rest, node, state.slot.groups(), charges);
    cluster.ledger().replace(state.id(), takes ? usage : null);
  }
}
