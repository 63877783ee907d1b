package dev.berth.bench;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.TestNode.node;

import dev.berth.config.Settings;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Stored;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.ClaimStatus;
import dev.berth.core.scheduler.Scheduler;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.ClusterFacts;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Measures what one order costs the core beside 1,000 and beside 10,000 claims. It is no test, and
 * {@code docs/reference/claims.md} says how to run it.
 */
public final class OrderCost {
  private static final int TENANTS = 50;
  private static final int ORDERS_PER_ROUND = 20_000;
  private static final int ROUNDS = 15;
  private static final int WARM_UP_ROUNDS = 5;
  private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");

  private final Scheduler scheduler;
  private long count;

  /** Four claims to a node of eight GPUs. One in ten more is too large, and waits. */
  private OrderCost(int claims) {
    Settings settings = Settings.load(null, List.of());
    scheduler = new Scheduler(settings.rules(), settings.policy(), () -> NOW, () -> "unused");
    add(BerthFacts.gpuClass(gpuClass("x").build()));
    add(BerthFacts.budget(budget("root").limit("total", 1_000_000).build()));
    IntStream.range(0, TENANTS)
        .forEach(
            i ->
                add(
                    BerthFacts.budget(
                        budget("t" + i).spec("parent", "root").limit("class/x", 100_000).build())));
    IntStream.range(0, claims / 4).forEach(i -> add(ClusterFacts.node(node("n" + i, 8).build())));
    IntStream.range(0, claims).forEach(i -> add(order(i % 10 == 0 ? 9 : 1)));
    settle();
  }

  public static void main(String[] args) {
    List<OrderCost> clusters = List.of(new OrderCost(1_000), new OrderCost(10_000));
    List<List<Double>> micros = List.of(new ArrayList<>(), new ArrayList<>());
    // In turns, so that a drift in the machine's speed affects both alike.
    for (int round = 0; round < ROUNDS; round++) {
      for (int size = 0; size < clusters.size(); size++) {
        micros.get(size).add(clusters.get(size).round());
      }
    }
    double few = median(micros.get(0));
    double many = median(micros.get(1));
    System.out.printf(
        "1,000 claims: %.1f us%n10,000 claims: %.1f us%nratio: %.2f%n", few, many, many / few);
  }

  /**
   * Microseconds from an order's arrival until its write is confirmed. Its deletion is not timed.
   */
  private double round() {
    long nanos = 0;
    for (int i = 0; i < ORDERS_PER_ROUND; i++) {
      ClaimFact order = order(2);
      long start = System.nanoTime();
      add(order);
      int placed = settle();
      nanos += System.nanoTime() - start;
      if (placed != 1) {
        throw new IllegalStateException("an order that fits was not placed");
      }
      scheduler.apply(Change.gone(order));
      settle();
    }
    return nanos / 1000.0 / ORDERS_PER_ROUND;
  }

  /** Confirms each write until there are none. Returns how many placed a claim. */
  private int settle() {
    int placed = 0;
    for (boolean wrote = true; wrote; ) {
      scheduler.work(Integer.MAX_VALUE);
      wrote = false;
      for (Command command : scheduler.drain()) {
        if (command instanceof Command.WriteClaims write) {
          List<ClaimFact> written = write.writes().stream().map(this::written).toList();
          placed += (int) written.stream().filter(claim -> claim.status().phase().bound()).count();
          scheduler.apply(new Outcome.ClaimsWritten(write.id(), written, Set.of(), null));
          wrote = true;
        }
      }
    }
    return placed;
  }

  private ClaimFact order(int gpus) {
    count++;
    Ref ref = new Ref(ObjectKind.CLAIM, "uid" + count, new Key("t" + count % TENANTS, "c" + count));
    return new ClaimFact(
        ref,
        NOW.plusNanos(count),
        "x",
        gpus,
        false,
        null,
        false,
        new Stored("1", 1, List.of()),
        ClaimStatus.NEW,
        null);
  }

  private ClaimFact written(Command.ClaimWrite write) {
    ClaimFact base = write.base();
    Stored stored = new Stored("2", 1, List.of(ClaimFact.FINALIZER));
    return new ClaimFact(
        base.ref(),
        base.created(),
        "x",
        base.count(),
        false,
        null,
        false,
        stored,
        write.status(),
        write.condition());
  }

  private void add(Fact fact) {
    scheduler.apply(Change.seen(fact));
  }

  private static double median(List<Double> rounds) {
    List<Double> sorted = rounds.stream().skip(WARM_UP_ROUNDS).sorted().toList();
    return sorted.get(sorted.size() / 2);
  }
}
