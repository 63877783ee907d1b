package dev.berth.core.autoscaling;

import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Charge;
import dev.berth.core.planning.Planners;
import dev.berth.core.planning.ScaleUpDemand;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which waiters may have placeholders now: those that their budgets allow, in serving order. */
final class Admitted {
  static final int MAX_PLACEHOLDERS = 5000;
  private static final ScaleUpNote OVER_BUDGET = ScaleUpNote.refused("budget");

  /** Each has its bundles. Sharers may have one in common. */
  final List<ScaleUp> asking = new ArrayList<>();

  /** Why each other waiter that is due does not ask. */
  final Map<ScaleUp, ScaleUpNote> refused = new LinkedHashMap<>();

  private final Planners planners;
  private final Bundler bundler;
  private final UnusedGpus unused;
  private final Instant now;
  private final SharedBundles shared = new SharedBundles();
  private final Map<ScaleUp, List<Charge>> charged = new HashMap<>();
  private final Map<ScaleUp, Blocker> overBudget = new HashMap<>();

  /** The limits that would let a waiter in, were it not for those before it. */
  private final Set<List<String>> contested = new HashSet<>();

  private int placeholders;

  Admitted(
      Planners planners, Bundler bundler, UnusedGpus unused, List<ScaleUp> waiters, Instant now) {
    this.planners = planners;
    this.bundler = bundler;
    this.unused = unused;
    this.now = now;
    try (BudgetTrial trial = new BudgetTrial(planners)) {
      for (ScaleUp waiter : waiters) {
        Stream.ofNullable(admit(waiter, trial)).forEach(why -> refused.put(waiter, why));
      }
    }
    if (asking.stream().anyMatch(waiter -> waiter.isOverdue(now))) {
      findContested();
    }
  }

  /** Whether its charge in the trial keeps another waiter from asking. */
  boolean keepsOthersOut(ScaleUp waiter) {
    List<Charge> charges = charged.getOrDefault(waiter, List.of());
    return waiter.demand.quota().chain().budgets().stream()
        .anyMatch(
            budget ->
                budget.limits().all().stream()
                    .anyMatch(
                        limit ->
                            limit.of(charges) > 0
                                && contested.contains(List.of(budget.spec().name(), limit.key()))));
  }

  private void findContested() {
    try (BudgetTrial alone = new BudgetTrial(planners)) {
      overBudget.forEach(
          (waiter, blocker) -> {
            if (blocker instanceof Blocker.OverLimit over
                && alone.quote(waiter.demand).refusal() == null) {
              contested.add(List.of(over.budget(), over.key()));
            }
          });
    }
  }

  private @Nullable ScaleUpNote admit(ScaleUp waiter, BudgetTrial trial) {
    ScaleUpDemand demand = waiter.demand;
    Optional<String> obstacle = bundler.obstacle(demand);
    if (obstacle.isPresent()) {
      return ScaleUpNote.refused(obstacle.get());
    }
    BudgetTrial.Quote quote = trial.quote(demand);
    if (quote.refusal() != null) {
      overBudget.put(waiter, quote.refusal());
      return OVER_BUDGET;
    }
    if (waiter.start == null) {
      waiter.domain = "";
      waiter.domain = bundler.level(demand).map(level -> roomiest(waiter, quote, level)).orElse("");
    }
    List<Bundle> own = bundler.bundles(waiter, quote.classes());
    Optional<Bundle> joined =
        demand.isGang()
            ? Optional.empty()
            : shared.find(own.get(0), gpu -> mayShare(demand, quote, List.of(gpuId(gpu, 0))));
    int newGpus = own.stream().mapToInt(bundle -> bundle.sharedGpus).sum();
    List<String> gpus =
        joined.isPresent()
            ? List.of(gpuId(joined.get(), 0))
            : IntStream.range(0, newGpus).mapToObj(i -> gpuId(own.get(0), i)).toList();
    if (!mayShare(demand, quote, gpus)) {
      return OVER_BUDGET;
    }
    if (joined.isPresent()) {
      shared.join(joined.get(), own.get(0));
    } else if (placeholders + own.size() > MAX_PLACEHOLDERS) {
      return ScaleUpNote.refused("there would be more than " + MAX_PLACEHOLDERS + " placeholders");
    } else {
      placeholders += own.size();
      own.stream().filter(bundle -> !demand.isGang()).forEach(shared::open);
    }
    trial.charge(demand, quote, gpus);
    charged.put(waiter, quote.charges());
    waiter.bundles = joined.map(List::of).orElse(own);
    waiter.begin(now);
    asking.add(waiter);
    return null;
  }

  private static boolean mayShare(
      ScaleUpDemand waiter, BudgetTrial.Quote quote, List<String> gpus) {
    return quote.charges().isEmpty() || waiter.quota().checkSharedGpus(gpus, 0) == null;
  }

  private static String gpuId(Bundle bundle, int index) {
    return bundle.waiters.get(0).demand.subject().uid() + "/" + index;
  }

  /**
   * The domain in which most of a gang fits now, or the first by name of several. Empty if none has
   * room.
   */
  private String roomiest(ScaleUp waiter, BudgetTrial.Quote quote, String level) {
    List<Bundle> bundles =
        bundler.bundles(waiter, quote.classes()).stream()
            .filter(bundle -> !bundle.constraints.together().isEmpty())
            .toList();
    Map<String, List<NodeState>> domains =
        unused.nodes().stream()
            .collect(
                Collectors.groupingBy(
                    node -> node.node().labels().getOrDefault(level, ""),
                    TreeMap::new,
                    Collectors.toList()));
    String best = "";
    int most = 0;
    for (Map.Entry<String, List<NodeState>> domain : domains.entrySet()) {
      int room =
          domain.getKey().isEmpty() || waiter.avoids(domain.getKey())
              ? 0
              : unused.fitting(bundles, domain.getValue()).size();
      best = room > most ? domain.getKey() : best;
      most = Math.max(most, room);
    }
    return best;
  }
}
