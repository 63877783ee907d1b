package dev.berth.kube.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ThrottleTest {
  @Test
  void eachKindHasItsOwnBurstAndThenItsRate() {
    Throttle throttle = new Throttle(10, 2);
    Stream<String> paths =
        Stream.of(
            "/api/v1/namespaces/a/pods/p",
            "/api/v1/namespaces/b/pods/q/binding",
            "/api/v1/pods?limit=1",
            "/api/v1/namespaces/a/events",
            "/api/v1/namespaces/a/pods");
    assertThat(paths.map(path -> throttle.delay(Call.get(path), 0) / 1_000_000))
        .containsExactly(0L, 0L, 100L, 0L, 200L);
    assertThat(throttle.delay(Call.get("/api/v1/pods"), 1_000_000_000)).isZero();
  }
}
