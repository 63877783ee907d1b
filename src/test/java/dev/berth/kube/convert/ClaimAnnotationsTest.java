package dev.berth.kube.convert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Key;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.testing.Custom;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClaimAnnotationsTest {
  @Test
  void bothFormsGiveTheSameEntries() {
    assertThat(ClaimAnnotations.read(" a, b.c ", false))
        .isEqualTo(ClaimAnnotations.read("[{\"claim\":\"a\"},{\"claim\":\"b.c\"}]\n", false));
    assertThat(
            ClaimAnnotations.read(
                    "[{\"claim\":\"a\"},{\"claimTemplate\":{\"className\":\"x\",\"count\":2}}]",
                    true)
                .entries())
        .containsExactly(new ClaimEntry.Named("a"), new ClaimEntry.Template("x", 2));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ''                                                      | names no claim
      []                                                      | names no claim
      a,,b                                                    | "" is not a name
      ../x                                                    | "../x" is not a name
      a,a                                                     | claim a twice
      {"claim":"a"}                                           | must be a list
      [{"claim":"a"}] x                                       | not one JSON list
      [{"claim":"a"}][]                                       | not one JSON list
      ["a"]                                                   | exactly one key
      [{}]                                                    | exactly one key
      [{"claim":"a","claimTemplate":{}}]                      | exactly one key
      [{"claim":"a","size":1}]                                | exactly one key
      [{"claimTemplate":{"className":"x"}}]                   | exactly the keys
      [{"claimTemplate":{"className":"x","count":1,"y":1}}]   | exactly the keys
      [{"claimTemplate":{"className":"x","count":0}}]         | at least 1
      [{"claimTemplate":{"className":"x","count":1.5}}]       | at least 1
      """)
  void aBadAnnotationNamesTheCause(String value, String problem) {
    assertThat(ClaimAnnotations.read(value, true).invalid()).contains("berth.dev/claims", problem);
  }

  @Test
  void inputPastTheLimitsIsRefusedAndOnlyAVmMayHaveATemplate() {
    assertThat(ClaimAnnotations.read("[".repeat(30_000), true).invalid())
        .contains("not one JSON list");
    assertThat(ClaimAnnotations.read("a".repeat(200_000), true).invalid()).contains("32 KiB");
    assertThat(
            ClaimAnnotations.read(
                    IntStream.range(0, 65).mapToObj(i -> "c" + i).collect(Collectors.joining(",")),
                    true)
                .invalid())
        .contains("more than 64");
    assertThat(ClaimAnnotations.read(Custom.template("x", 1), false).invalid())
        .contains("only a VM");
  }

  @Test
  void aTemplatesNameIsCutToFitAndStaysDistinct() {
    ClaimUse use = ClaimAnnotations.read(Custom.template("x", 1), true);
    Function<String, String> claimOf = vmi -> use.keys(new Key("ns", vmi)).get(0).name();
    assertThat(claimOf.apply("v".repeat(247))).isEqualTo("v".repeat(247) + "-gpu-0");
    assertThat(claimOf.apply("v".repeat(248)))
        .hasSize(253)
        .matches("v{236}-[0-9a-f]{10}-gpu-0")
        .isNotEqualTo(claimOf.apply("v".repeat(249)));
    assertThat(claimOf.apply("v".repeat(235) + "." + "w".repeat(17))).doesNotContain(".-");
  }
}
