package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Requirement;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.planning.AutoscalingConfig;
import dev.berth.core.planning.ScaleUpDemand;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How one waiter's asking for nodes stands: its delay, its try, or the pause after one. */
final class ScaleUp {
  private static final int MAX_DOUBLINGS = 4;

  private final AutoscalingConfig config;
  ScaleUpDemand demand;

  /** When its delay and any pause end. Null while it waits for something other than room. */
  @Nullable Instant due;

  /** When its try began. */
  @Nullable Instant start;

  /** The domain that this try asks for; empty if the autoscaler may choose. */
  String domain = "";

  Instant pausedUntil = Instant.MIN;
  private int failures;
  private final Set<String> timedOut = new TreeSet<>();

  /** What it last had placeholders for. */
  List<Bundle> bundles = List.of();

  ScaleUp(AutoscalingConfig config, ScaleUpDemand demand) {
    this.config = config;
    this.demand = demand;
  }

  /**
   * Begins a try unless one is under way. Its start is in whole seconds, as a node's creation time
   * is.
   */
  void begin(Instant now) {
    start = requireNonNullElse(start, now.truncatedTo(ChronoUnit.SECONDS));
  }

  boolean isOverdue(Instant now) {
    return start != null && !now.isBefore(start.plus(config.timeout()));
  }

  /** Whether a node may have been bought in this try. */
  boolean mayHaveBought(NodeFact node) {
    return start != null && !node.scaling().created().isBefore(start);
  }

  /** Ends its try, and has later ones avoid these domains. */
  void fail(Instant now, Collection<String> domains) {
    pauseUntil(
        now.plus(config.timeout().multipliedBy(1L << Math.min(failures, MAX_DOUBLINGS)))
            .truncatedTo(ChronoUnit.SECONDS));
    timedOut.addAll(domains);
  }

  void pauseUntil(Instant end) {
    pausedUntil = end;
    failures++;
    start = null;
  }

  boolean avoids(String candidate) {
    return timedOut.contains(candidate);
  }

  /**
   * Ends a try that has found no node outside the domains that it avoids, so that the next takes
   * any.
   */
  boolean stopAvoiding() {
    boolean any = !timedOut.isEmpty();
    timedOut.clear();
    start = any ? null : start;
    return any;
  }

  List<Requirement> domainRequirements(String level) {
    if (!domain.isEmpty()) {
      return List.of(Requirement.equal(level, domain));
    }
    return timedOut.isEmpty()
        ? List.of()
        : List.of(new Requirement(level, "NotIn", List.copyOf(timedOut)));
  }

  /** The times at which it must be looked at again. */
  Stream<Instant> deadlines() {
    return Stream.of(
            Stream.ofNullable(due),
            Stream.of(pausedUntil),
            Stream.ofNullable(start).map(at -> at.plus(config.timeout())))
        .flatMap(times -> times);
  }
}
