package dev.berth.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.dra.Selections;
import dev.berth.core.model.device.SliceFact;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.testing.Dra;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.junit5.VertxExtension;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(VertxExtension.class)
class SelectorRunsTest {
  private static final int MANY = 2000;

  @Test
  void aNamespaceWithManySelectorsTakesTurnsWithAnother(Vertx vertx) {
    SliceFact slice = DeviceFacts.slice(Dra.gpus("n", 1).build());
    List<String> order = new ArrayList<>();
    Promise<Void> done = Promise.promise();
    vertx.runOnContext(
        nothing -> {
          SelectorRuns runs =
              new SelectorRuns(
                  vertx,
                  "test",
                  (question, verdicts) -> {
                    order.add(question.tenant() + " " + verdicts);
                    if (order.size() > MANY) {
                      done.complete();
                    }
                  });
          IntStream.range(0, MANY)
              .forEach(i -> runs.add(new Selections.Question("false", slice, "many", true)));
          runs.add(new Selections.Question("true", slice, "one", true));
          runs.run();
        });
    done.future().await();

    assertThat(order.indexOf("one " + List.of(new DeviceSelectors.Says(true))))
        .isBetween(1, MANY / 2);
  }
}
