package dev.berth.core.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChangesTest {
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void eachNodeIsListedOnceByItsLatestOpening(long seed) {
    Random random = new Random(seed);
    Changes changes = new Changes();
    Map<String, Long> opened = new LinkedHashMap<>();
    for (int step = 0; step < 2000; step++) {
      String node = "n" + random.nextInt(1 << seed);
      opened.remove(node);
      if (random.nextInt(3) == 0) {
        changes.forget(node);
      } else {
        changes.opened(node);
        opened.put(node, changes.now());
      }
      long stamp = Math.max(0, changes.now() - random.nextInt(40));

      List<String> expected =
          opened.keySet().stream().filter(each -> opened.get(each) > stamp).toList();
      assertThat(changes.nodesOpenedSince(stamp)).containsExactlyElementsOf(expected);
      assertThat(changes.nodeOpenedSince(stamp)).isEqualTo(!expected.isEmpty());
    }
  }
}
