package dev.berth.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.api.Names;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.convert.MinDomains;
import dev.berth.kube.convert.PodFacts;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Quantity;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Seeded properties of what reads users' text: what is written reads back, and nothing else is
 * worse than refused.
 */
class ParsersTest {
  private static final int ROUNDS = 2000;
  private static final String JUNK = "0123456789..,,:: -+eEmkMGi[]{}\"'\n\t#&*!|=\\/_xé\u0000";

  @TempDir Path dir;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aQuantityHasTheValueThatTheClientLibraryGivesIt(long seed) {
    Random random = new Random(seed);
    List<String> suffixes = List.of("", "m", "k", "M", "G", "Ki", "Mi", "Gi", "e2", "E3", "e-2");
    for (int i = 0; i < ROUNDS; i++) {
      String text =
          random.nextInt(100_000)
              + (random.nextBoolean() ? "" : "." + random.nextInt(1000))
              + suffixes.get(random.nextInt(suffixes.size()));
      assertThat(Quantities.parse(text).orElseThrow())
          .as(text)
          .isEqualByComparingTo(new Quantity(text).getNumericalAmount());
      long milli = random.nextLong(1L << 40);
      assertThat(Quantities.milli(Quantities.parse(Quantities.ofMilli(milli)).orElseThrow()))
          .isEqualTo(milli);
      Quantities.parse(damaged(text, random))
          .filter(amount -> amount.signum() >= 0)
          .ifPresent(amount -> assertThat(Quantities.milli(amount)).isBetween(0L, Quantities.MAX));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aFractionIsValidExactlyWhenItIsBetweenZeroAndOne(long seed) {
    Random random = new Random(seed);
    for (int i = 0; i < ROUNDS; i++) {
      BigDecimal value = BigDecimal.valueOf(random.nextInt(-200, 1200), 3);
      PodFact pod = PodFacts.of(TestPod.pod("p").fraction(value.toPlainString()).build());
      assertThat(pod.demand().share() != null)
          .as("%s", value)
          .isEqualTo(value.signum() > 0 && value.compareTo(BigDecimal.ONE) < 0);
      assertThat(pod.sharing().invalid() == null).isEqualTo(pod.demand().share() != null);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void noAnnotationMakesAPodUnreadableOrGivesItANegativeCost(long seed) {
    Random random = new Random(seed);
    List<Map.Entry<String, String>> marks =
        List.of(
            Map.entry("gpu-fraction", "0.25"),
            Map.entry("gpu-memory", "2048"),
            Map.entry("gpu-fraction-num-devices", "2"),
            Map.entry(Names.CLAIMS, Custom.template("h100", 2)),
            Map.entry(Names.CLAIMS, "a,b"),
            Map.entry(Names.MIN_DOMAINS, "zone=3,rack=2"),
            Map.entry(
                Names.CHARGE,
                "[{\"resource\":\"nvidia.com/gpu\",\"amount\":\"500m\",\"classes\":[\"a\"]}]"),
            Map.entry(GangNames.SIZE, "4"));
    for (int i = 0; i < ROUNDS; i++) {
      TestPod pod = TestPod.pod("p").labelled(GangNames.GANG, "g");
      marks.stream()
          .filter(mark -> random.nextInt(3) == 0)
          .forEach(mark -> pod.annotated(mark.getKey(), damaged(mark.getValue(), random)));
      PodFact fact = PodFacts.of(pod.build());
      if (fact.demand().share() != null) {
        assertThat(fact.demand().share().charge(81920)).isPositive();
      }
      if (fact.scheduling().release() != null) {
        assertThat(fact.scheduling().release().charges()).allMatch(charge -> charge.milli() > 0);
      }
      assertThat(
              MinDomains.read(pod.build().getMetadata().getAnnotations().get(Names.MIN_DOMAINS))
                  .values())
          .allMatch(count -> count >= 0);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aDurationReadsBackAsItWasWritten(long seed) {
    Random random = new Random(seed);
    for (int i = 0; i < ROUNDS; i++) {
      Duration duration = Duration.ofMillis(random.nextLong(1L << random.nextInt(1, 31)));
      assertThat(Durations.parse(Durations.format(duration))).contains(duration);
      Durations.parse(damaged(Durations.format(duration), random))
          .ifPresent(read -> assertThat(read.toNanos()).isNotNegative());
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aDamagedFileOfSettingsLoadsOrIsRefusedByName(long seed) throws IOException {
    Random random = new Random(seed);
    String shipped = Files.readString(Path.of("conf/berth.yaml")).replaceAll("(?m)^ *#.*\n", "");
    Path file = dir.resolve("damaged.yaml");
    int refused = 0;
    for (int i = 0; i < ROUNDS / 10; i++) {
      Files.writeString(file, damaged(shipped, random));
      try {
        assertThat(Settings.load(file, List.of()).rules()).isNotNull();
      } catch (ConfigException e) {
        assertThat(e).hasMessageContaining(file.toString());
        refused++;
      }
    }
    assertThat(refused).isBetween(1, ROUNDS / 10 - 1);
  }

  /** With up to three edits: a character lost, added, or repeated many times. */
  private static String damaged(String text, Random random) {
    StringBuilder edited = new StringBuilder(text);
    for (int edits = random.nextInt(4); edits > 0 && !edited.isEmpty(); edits--) {
      int at = random.nextInt(edited.length());
      switch (random.nextInt(3)) {
        case 0 -> edited.deleteCharAt(at);
        case 1 -> edited.insert(at, JUNK.charAt(random.nextInt(JUNK.length())));
        default -> edited.insert(at, String.valueOf(edited.charAt(at)).repeat(random.nextInt(30)));
      }
    }
    return edited.toString();
  }
}
