package dev.berth.bus;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.smallrye.mutiny.Uni;
import io.vertx.core.Vertx;
import io.vertx.junit5.VertxExtension;
import io.vertx.junit5.VertxTestContext;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(VertxExtension.class)
class LaneTest {
  @Test
  void stepsNeverOverlapAndKeepTheirOrderThroughFailures(Vertx vertx, VertxTestContext test) {
    int count = 20_000;
    List<Integer> ended = new ArrayList<>();
    AtomicInteger running = new AtomicInteger();
    AtomicInteger most = new AtomicInteger();
    vertx.runOnContext(
        start -> {
          Runnable check =
              () ->
                  test.verify(
                      () -> {
                        assertThat(ended).isEqualTo(IntStream.range(0, count).boxed().toList());
                        assertThat(most).hasValue(1);
                        test.completeNow();
                      });
          Lane lane = new Lane(new Bus(vertx), "lane", check);
          for (int i = 0; i < count; i++) {
            int number = i;
            lane.run(
                    () -> {
                      if (number % 7 == 0) {
                        throw new IllegalStateException("a step that throws");
                      }
                      most.accumulateAndGet(running.incrementAndGet(), Math::max);
                      Uni<Void> work =
                          number % 1000 == 1
                              ? Uni.createFrom()
                                  .emitter(done -> vertx.setTimer(1, id -> done.complete(null)))
                              : Uni.createFrom().voidItem();
                      return work.invoke(running::decrementAndGet);
                    })
                .subscribe()
                .with(item -> ended.add(number), failure -> ended.add(number));
          }
        });
  }

  @Test
  void aLaneThatIsStuckDelaysNoOtherAndCannotBeClosed(Vertx vertx, VertxTestContext test) {
    vertx.runOnContext(
        start -> {
          Bus bus = new Bus(vertx);
          Lane stuck = new Lane(bus, "stuck", () -> {});
          stuck.run(() -> Uni.createFrom().nothing()).subscribe().with(item -> {});
          stuck
              .run(() -> Uni.createFrom().item(1))
              .subscribe()
              .with(item -> test.failNow("it overtook the step before it"));
          new Lane(bus, "free", () -> {})
              .run(() -> Uni.createFrom().item(1))
              .subscribe()
              .with(
                  item ->
                      test.verify(
                          () -> {
                            assertThatThrownBy(stuck::close).hasMessageContaining("2 steps");
                            test.completeNow();
                          }));
        });
  }
}
