package dev.berth.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.Command;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.junit5.VertxExtension;
import io.vertx.junit5.VertxTestContext;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(VertxExtension.class)
class CommandRouterTest {

  @Test
  void whatFollowsTheDeletionOfAPlacedWaitersPlaceholderWaitsForItInOrder(
      Vertx vertx, VertxTestContext test) {
    Bus bus = new Bus(vertx);
    CommandRouter router = new CommandRouter(bus, new SimpleMeterRegistry());
    List<Command> first =
        List.of(new Command.DeletePlaceholder("p", true), new Command.MatchResources(List.of("a")));
    List<Command> second = List.of(new Command.MatchResources(List.of("b")));
    List<Object> heard = new ArrayList<>();
    vertx.runOnContext(
        nothing -> {
          bus.answer(
              Addresses.AUTOSCALING,
              commands -> {
                Promise<Boolean> done = Promise.promise();
                vertx.runOnContext(
                    later -> {
                      heard.add("deleted");
                      done.complete(true);
                    });
                return done.future();
              });
          bus.listen(
              Addresses.GPU_RESOURCES,
              resources -> {
                heard.addAll(resources);
                if (resources.contains("b")) {
                  test.verify(() -> assertThat(heard).containsExactly("deleted", "a", "b"))
                      .completeNow();
                }
              });
          router.route(first);
          router.route(second);
        });
  }
}
