package dev.berth.core.topology;

import static dev.berth.core.topology.InvalidGangException.require;
import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Requirement;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.model.pod.PodTerm;
import dev.berth.core.model.pod.TopologyRequest;
import dev.berth.core.model.template.PodTemplate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Makes one set of a gang from its pods and its template.
 *
 * @param members oldest first
 */
record SetReader(Topology topology, OwnerFact.Part part, List<PodFact> members) {
  private static final String JOB_KEY = "jobset.sigs.k8s.io/job-key";

  /** With slots for all that it has work for. */
  PodSet read() {
    PodFact sample = sample();
    TopologyRequest request = requireNonNull(sample.gang()).request();
    TopologyGoal whole = TopologyGoals.of(topology, request, part.count(), part);
    List<Long> labelled =
        Ranks.of(
            part.indexing(),
            part.count(),
            part.offset(),
            members.stream()
                .map(pod -> new Member(pod.ref(), pod.labels(), Map.of(), false, false))
                .toList());
    List<Integer> ranks =
        ranks(whole, labelled.stream().map(Long::intValue).collect(Collectors.toSet()));
    Map<Integer, PodFact> pods = new HashMap<>();
    for (int i = 0; i < Math.min(members.size(), ranks.size()); i++) {
      if (members.get(i).awaitsRelease()) {
        pods.put(
            labelled.isEmpty() ? ranks.get(i) : labelled.get(i).intValue(),
            isExclusiveJobSet() ? withRulesOf(sample, members.get(i)) : members.get(i));
      }
    }
    PodTemplate template = part.template();
    return new PodSet(
            part.name(),
            part.count(),
            part.indexing(),
            part.offset(),
            sample,
            whole.withCount(whole.roundedUp(part.needed())),
            request.group(),
            0,
            ranks,
            pods,
            template == null ? List.of() : template.claims())
        .startingWith(part.least());
  }

  /**
   * The lowest come first, and those that have finished last. Where it is not known which have
   * finished, those that have a pod have not. A slice stays together.
   */
  private List<Integer> ranks(TopologyGoal goal, Set<Integer> present) {
    int slice = goal.roundedUp(1);
    boolean guess = part.needed() < part.count() - part.doneRanks().size();
    Comparator<Integer> order =
        Comparator.comparing(
            first ->
                IntStream.range(first, first + slice)
                    .noneMatch(
                        rank -> guess ? present.contains(rank) : !part.doneRanks().contains(rank)));
    return IntStream.range(0, part.count() / slice)
        .map(i -> i * slice)
        .boxed()
        .sorted(order)
        .flatMap(first -> IntStream.range(first, first + slice).boxed())
        .toList();
  }

  /**
   * A real pod says more than its template, since admission may have added to it. It keeps only the
   * volumes that all pods of its set have.
   */
  private PodFact sample() {
    PodFact template = part.template() == null ? null : part.template().pod();
    List<PodFact> gated = members.stream().filter(PodFact::awaitsRelease).toList();
    PodFact first = !gated.isEmpty() ? gated.get(0) : template != null ? template : members.get(0);
    Resources requests = first.demand().requests();
    List<String> volumes = new ArrayList<>(first.demand().volumeClaims());
    for (PodFact pod : gated) {
      requests = requests.max(pod.demand().requests());
      volumes.retainAll(pod.demand().volumeClaims());
    }
    if (template != null) {
      volumes.retainAll(template.demand().volumeClaims());
    }
    String invalid = first.sharing().invalid();
    require(invalid == null, String.valueOf(invalid));
    PodFact sample =
        first.as(first.holder(), first.demand().requesting(requests).mounting(volumes));
    return isExclusiveJobSet()
        ? apartFromOtherJobs(sample, requireNonNull(part.exclusive()))
        : sample;
  }

  /**
   * JobSet's webhook draws a Job's first pod to its own Job, and keeps it from all others. The goal
   * does the first, and the sample stands for all the set's Jobs in the second.
   */
  private PodFact apartFromOtherJobs(PodFact pod, String level) {
    Predicate<PodTerm> ofJobSet =
        term -> term.pods().requirements().stream().anyMatch(each -> each.key().equals(JOB_KEY));
    Map<String, String> labels = new HashMap<>(pod.labels());
    String own = labels.computeIfAbsent(JOB_KEY, unused -> "planned-" + part.name());
    PodRules rules = pod.demand().podRules();
    List<PodTerm> apart = new ArrayList<>(rules.antiAffinity());
    if (apart.stream().noneMatch(ofJobSet)) {
      apart.add(
          new PodTerm(
              new Selector(
                  List.of(
                      new Requirement(JOB_KEY, "Exists", List.of()),
                      new Requirement(JOB_KEY, "NotIn", List.of(own)))),
              Set.of(),
              Selector.ALL,
              level));
    }
    PodRules adapted =
        new PodRules(
            rules.affinity().stream().filter(ofJobSet.negate()).toList(),
            List.copyOf(apart),
            rules.spread(),
            rules.preferences());
    return pod.as(pod.holder(), pod.demand().with(pod.demand().nodeRules(), adapted))
        .labelled(labels);
  }

  private boolean isExclusiveJobSet() {
    return part.exclusive() != null && part.indexing().jobLabel() != null;
  }

  private static PodFact withRulesOf(PodFact sample, PodFact pod) {
    return pod.as(
            pod.holder(), pod.demand().with(pod.demand().nodeRules(), sample.demand().podRules()))
        .labelled(sample.labels());
  }
}
