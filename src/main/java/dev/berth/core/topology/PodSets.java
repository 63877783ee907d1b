package dev.berth.core.topology;

import static dev.berth.core.topology.InvalidGangException.quoted;
import static dev.berth.core.topology.InvalidGangException.require;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Digests;
import dev.berth.core.model.Share;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.TopologyRequest;
import dev.berth.core.model.template.PodTemplate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out a gang's sets from its pods and its owner. */
public final class PodSets {
  private static final int MAX_SETS = 32;
  private static final Indexing PLAIN_INDEX =
      new Indexing("kueue.x-k8s.io/pod-group-pod-index", null, 0);

  /** What a gang is. */
  public sealed interface Reading {
    /** Its sets, in the order in which they are placed, with slots for all their pods. */
    record Whole(List<PodSet> sets) implements Reading {}

    /** Plain pods are missing, and nothing says what they will ask for. */
    record Incomplete(int present, int size) implements Reading {}

    record Invalid(String problem) implements Reading {}

    /** Its owner has yet to say that it wants these pods, as between two stages. */
    record Unwanted(String why) implements Reading {}
  }

  private PodSets() {}

  /**
   * Reads a gang.
   *
   * @param owner null for plain pods
   * @param pods those that are staying, oldest first; at least one
   */
  public static Reading of(Topology topology, @Nullable OwnerFact owner, List<PodFact> pods) {
    try {
      List<PodSet> sets;
      if (owner == null) {
        int size = statedSize(pods).orElse(0);
        require(size > 0, "its pods need the annotation berth.dev/gang-size");
        int least = Math.min(size, minMembers(pods.stream()).orElse(size));
        if (pods.size() < least) {
          return new Reading.Incomplete(pods.size(), least);
        }
        sets = plain(topology, pods.subList(0, Math.min(size, pods.size())), size);
      } else {
        sets = owned(topology, owner, pods);
        if (sets.isEmpty()) {
          return new Reading.Unwanted(owner.phrase() + " has no work for its pods");
        }
      }
      checkLimits(sets);
      checkGroups(sets);
      return new Reading.Whole(elastic(sets, pods));
    } catch (InvalidGangException invalid) {
      return new Reading.Invalid(String.valueOf(invalid.getMessage()));
    }
  }

  /**
   * The set that a pod belongs to. Plain pods that ask for the same are one set. GPUGangs store its
   * name, which is a digest of these records' text: renaming one of them or adding a field would
   * change it.
   */
  public static String setOf(PodFact pod, @Nullable OwnerFact owner) {
    GangMarks marks = marks(pod);
    if (owner == null) {
      Demand demand = pod.demand();
      List<?> asked =
          Arrays.asList(
              new TreeMap<>(demand.requests().amounts()),
              demand.share(),
              demand.className(),
              demand.nodeRules(),
              demand.hostPorts(),
              marks.request());
      return "set-"
          + Digests.sha256(
              asked
                  + (demand.devices().claims().isEmpty() ? "" : demand.devices().asks().toString()),
              6);
    }
    return owner.parts().size() == 1 ? owner.parts().get(0).name() : marks.set();
  }

  /**
   * The shape in which some slots of a placed set are found, for pods like this one.
   *
   * @param holding what each is to hold
   */
  public static PodSet of(
      Topology topology, SlotSet set, OwnerFact.@Nullable Part part, PodFact pod, Demand holding) {
    Demand own = pod.demand();
    Demand demand =
        new Demand(
            holding.requests(),
            holding.share(),
            own.className(),
            own.nodeRules(),
            own.podRules(),
            holding.hostPorts(),
            List.of(),
            holding.devices().ofAnyPod());
    TopologyGoal goal;
    try {
      goal = TopologyGoals.of(topology, marks(pod).request(), set.size(), part);
    } catch (InvalidGangException noLongerMet) {
      goal = TopologyGoals.of(topology, withoutSlices(topology, marks(pod).request()), 1);
    }
    PodTemplate template = part == null ? null : part.template();
    return new PodSet(
        set.name(),
        set.size(),
        set.indexing(),
        set.offset(),
        pod.as(pod.holder(), demand),
        goal,
        set.group(),
        0,
        List.of(),
        Map.of(),
        template == null ? List.of() : template.claims());
  }

  /** What is left of a request once the levels or the set's size have changed under it. */
  private static TopologyRequest withoutSlices(Topology topology, TopologyRequest request) {
    String required = request.required();
    return required != null && topology.levels().contains(required)
        ? new TopologyRequest(required, null, false, null, null, null, null)
        : TopologyRequest.NONE;
  }

  private static List<PodSet> plain(Topology topology, List<PodFact> pods, int size) {
    Map<String, List<PodFact>> bySet = new LinkedHashMap<>();
    pods.stream()
        .sorted(Comparator.comparing(pod -> pod.ref().name()))
        .forEach(pod -> bySet.computeIfAbsent(setOf(pod, null), n -> new ArrayList<>()).add(pod));
    List<PodSet> sets = new ArrayList<>();
    bySet.forEach(
        (name, members) -> {

          // The index runs through the whole gang, so each of several sets starts at its lowest.
          int offset =
              bySet.size() == 1
                  ? 0
                  : members.stream()
                      .flatMapToInt(
                          pod -> Ranks.integer(pod.labels().get(PLAIN_INDEX.indexLabel())).stream())
                      .min()
                      .orElse(0);
          OwnerFact.Part part =
              OwnerFact.Part.of(
                  name, bySet.size() == 1 ? size : members.size(), PLAIN_INDEX, offset, null);
          sets.add(new SetReader(topology, part.needing(members.size(), Set.of()), members).read());
        });
    return sets;
  }

  private static List<PodSet> owned(Topology topology, OwnerFact owner, List<PodFact> pods) {
    boolean groups = owner.kind() == GangKind.LEADER_WORKER_SET;
    OptionalInt stated = groups ? statedSize(pods) : OptionalInt.empty();
    Map<String, List<PodFact>> bySet =
        pods.stream().collect(Collectors.groupingBy(pod -> setOf(pod, owner)));
    List<PodSet> sets = new ArrayList<>();
    for (OwnerFact.Part given : owner.parts()) {
      List<PodFact> members = bySet.getOrDefault(given.name(), List.of());
      OwnerFact.Part part =
          stated.isEmpty() || given.name().equals(GangMarks.LEADER)
              ? given
              : OwnerFact.Part.of(
                      given.name(),
                      stated.getAsInt() - given.offset(),
                      given.indexing(),
                      given.offset(),
                      given.template())
                  .exclusiveIn(given.exclusive());
      if (part.needed() > 0 && (part.template() != null || !members.isEmpty())) {
        require(part.count() <= GangMarks.MAX_SIZE, tooLarge(part.count()));
        sets.add(new SetReader(topology, part, members).read());
      }
    }
    return groups && sets.size() == 2 && canPair(sets.get(0).goal(), sets.get(1).goal())
        ? sets.stream()
            .map(set -> set.withGoal(set.goal(), requireNonNullElse(sets.get(0).group(), "group")))
            .toList()
        : sets;
  }

  /** Gives the sets the minimum that the gang states. A gang starts with a pod at least. */
  private static List<PodSet> elastic(List<PodSet> sets, List<PodFact> pods) {
    OptionalInt minimum =
        minMembers(Stream.concat(pods.stream(), sets.stream().map(PodSet::sample)));
    List<Integer> shares =
        minimum.isPresent()
            ? OwnerFact.shareOut(
                minimum.getAsInt(), sets.stream().map(set -> set.goal().count()).toList())
            : sets.stream().map(PodSet::least).toList();
    boolean none = shares.stream().allMatch(share -> share == 0);
    PodSet first =
        sets.stream().filter(set -> !set.pods().isEmpty()).findFirst().orElse(sets.get(0));
    return IntStream.range(0, sets.size())
        .mapToObj(
            i ->
                sets.get(i)
                    .startingWith(
                        none && sets.get(i).name().equals(first.name()) ? 1 : shares.get(i)))
        .toList();
  }

  private static OptionalInt minMembers(Stream<PodFact> pods) {
    return pods.flatMap(pod -> Stream.ofNullable(marks(pod).minMembers()))
        .distinct()
        .mapToInt(
            text -> {
              int minimum = Ranks.integer(text).orElse(0);
              require(
                  minimum > 0,
                  "its berth.dev/min-members, "
                      + quoted(text)
                      + ", is not a whole number of 1 or more");
              return minimum;
            })
        .max();
  }

  private static OptionalInt statedSize(List<PodFact> pods) {
    List<String> stated =
        pods.stream().flatMap(pod -> Stream.ofNullable(marks(pod).size())).distinct().toList();
    if (stated.isEmpty()) {
      return OptionalInt.empty();
    }
    String text = stated.get(0);
    require(
        stated.size() == 1,
        "its pods disagree on its size: %s and %s"
            .formatted(quoted(text), quoted(stated.get(stated.size() - 1))));
    sizeProblem(text).ifPresent(problem -> require(false, problem));
    return Ranks.integer(text);
  }

  /** Whether a stated size is a number past the limit, however large. */
  public static boolean isTooLarge(String size) {
    return size.matches("\\d+")
        && Ranks.integer(size).orElse(Integer.MAX_VALUE) > GangMarks.MAX_SIZE;
  }

  /** What is wrong with a stated size, if anything. */
  public static Optional<String> sizeProblem(String size) {
    return !isTooLarge(size) && Ranks.integer(size).orElse(0) > 0
        ? Optional.empty()
        : Optional.of(
            "its size, %s, is not a whole number from 1 to the limit of %d"
                .formatted(quoted(size), GangMarks.MAX_SIZE));
  }

  private static void checkLimits(List<PodSet> sets) {
    require(
        sets.size() <= MAX_SETS,
        "it has %d different kinds of pod, and the limit is %d".formatted(sets.size(), MAX_SETS));
    long pods = 0;
    long shares = 0;
    for (PodSet set : sets) {
      Share share = set.demand().share();
      pods += set.size();
      shares += share == null ? 0 : (long) set.size() * share.devices();
    }
    require(pods <= GangMarks.MAX_SIZE, tooLarge(pods));
    require(
        shares <= GangMarks.MAX_SIZE,
        "it has %d shares of GPUs, and the limit is %d".formatted(shares, GangMarks.MAX_SIZE));
  }

  private static void checkGroups(List<PodSet> sets) {
    Map<String, List<PodSet>> groups = new TreeMap<>();
    sets.stream()
        .filter(set -> set.group() != null)
        .forEach(set -> groups.computeIfAbsent(set.group(), n -> new ArrayList<>()).add(set));
    groups.forEach(
        (name, pair) -> {
          String group = "the group " + quoted(name);
          // A LeaderWorkerSet of size 1 is all leader.
          if (sets.size() > 1 || !sets.get(0).name().equals(GangMarks.LEADER)) {
            require(pair.size() == 2, group + " has " + pair.size() + " sets, and needs two");
            require(
                pair.get(0).size() == 1 || pair.get(1).size() == 1,
                group + " needs a leader, which is a set of one pod");
            require(
                canPair(pair.get(0).goal(), pair.get(1).goal()),
                group + " needs the same required or preferred level on both sets, and no slices");
          }
        });
  }

  private static boolean canPair(TopologyGoal one, TopologyGoal other) {
    return one.mode() != TopologyGoal.Mode.UNCONSTRAINED
        && one.mode() == other.mode()
        && one.level() == other.level()
        && one.slices() == null
        && other.slices() == null;
  }

  private static String tooLarge(long size) {
    return "its size, %d, is over the limit of %d".formatted(size, GangMarks.MAX_SIZE);
  }

  private static GangMarks marks(PodFact pod) {
    return requireNonNull(pod.gang());
  }
}
