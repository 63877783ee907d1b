package dev.berth.placement;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.bus.Addresses;
import dev.berth.bus.Batch;
import dev.berth.bus.Bus;
import dev.berth.bus.Duty;
import dev.berth.config.Settings;
import dev.berth.core.model.Change;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.cluster.BudgetSpec;
import dev.berth.core.model.cluster.BudgetsMissing;
import dev.berth.core.model.cluster.Report;
import dev.berth.core.planning.SchedulerConfig;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.junit5.VertxExtension;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(VertxExtension.class)
class PlacementVerticleTest {
  private static final Duration PATIENCE = Duration.ofSeconds(20);

  private Bus bus;

  @BeforeEach
  void deploy(Vertx vertx) {
    bus = new Bus(vertx);
    vertx
        .deployVerticle(
            new PlacementVerticle(
                bus,
                Settings.load(null, List.of()),
                SchedulerConfig.Role.ALL,
                new SimpleMeterRegistry()))
        .await();
  }

  @Test
  void aBatchThatStartsOverCutsShortTheOneUnderWay() {
    List<Change> endless =
        Collections.nCopies(Integer.MAX_VALUE, Change.seen(new BudgetsMissing()));

    Future<Boolean> first = bus.ask(Addresses.FACTS, new Batch(endless, Duty.FOLLOW), PATIENCE);
    Future<Boolean> second = bus.ask(Addresses.FACTS, new Batch(List.of(), Duty.LEAD), PATIENCE);

    assertThat(first.await()).isFalse();
    assertThat(second.await()).isTrue();
  }

  @Test
  void anErrorWhileCommandsAreGatheredStillAnswersIntakeAndFailsTheProbe() {
    // Its status is first read when the next one is to be published.
    BudgetFact broken =
        new BudgetFact(
            new Ref(ObjectKind.BUDGET, "u", new Key("", "b")),
            new BudgetSpec("b", null, Map.of(), false),
            new Report.OfBudget("", Map.of(), Map.of(), Map.of(), null, null));

    assertThat(
            bus.ask(Addresses.FACTS, new Batch(List.of(Change.seen(broken)), Duty.LEAD), PATIENCE)
                .await())
        .isTrue();

    assertThatThrownBy(() -> bus.ask(Addresses.SUMMARY, true, PATIENCE).await())
        .hasMessageContaining("internal error");
  }
}
