package dev.berth.kube.client;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FairQueueTest {
  private final FairQueue<String> queue = new FairQueue<>(8);

  @Test
  void aNamespaceWhoseCallsHangLeavesAnotherHalfTheLimit() {
    add("hung", 100);
    assertThat(start()).hasSize(8);

    add("other", 100);
    assertThat(start()).hasSize(4).allMatch(call -> call.startsWith("other"));

    queue.done("hung");
    queue.done("other");
    assertThat(start()).containsExactly("other4");
  }

  @Test
  void manyNamespacesTakeTurnsUnderTheCeiling() {
    IntStream.range(0, 40).forEach(i -> add("n" + i + "-", 2));
    assertThat(start()).hasSize(32).allMatch(call -> call.endsWith("0"));

    queue.done("n0-");
    assertThat(start()).containsExactly("n32-0");
  }

  @Test
  void withinANamespaceFirstCallsGoAheadAndRemovedOnesNever() {
    List.of("a", "b", "c").forEach(call -> queue.add("n", call, false));
    queue.add("n", "c", true);
    queue.remove("n", "a");

    assertThat(queue.size()).isEqualTo(2);
    assertThat(start()).containsExactly("c", "b");
  }

  private void add(String namespace, int count) {
    IntStream.range(0, count).forEach(i -> queue.add(namespace, namespace + i, true));
  }

  private List<String> start() {
    return Stream.generate(() -> queue.poll(8)).takeWhile(Objects::nonNull).toList();
  }
}
