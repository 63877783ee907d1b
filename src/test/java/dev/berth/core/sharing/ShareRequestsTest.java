package dev.berth.core.sharing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Share;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ShareRequestsTest {
  private static final ShareRequests.Containers CONTAINERS =
      new ShareRequests.Containers(
          List.of("setup", "both"), List.of("main", "both", "side"), false);

  @ParameterizedTest
  @CsvSource({"0.5, 0.5", ".5, 0.5", "5e-1, 0.5", "0.500, 0.5", "0.000001, 0.000001"})
  void aFractionIsAnyDecimalBetweenZeroAndOne(String text, BigDecimal fraction) {
    assertThat(read(Map.of("gpu-fraction", text)))
        .isEqualTo(
            new ShareRequest.Valid(Share.ofFraction(fraction, 1), new FractionContainer(false, 0)));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1.5",
        "1",
        "0",
        "-0.5",
        "half",
        "500m",
        "NaN",
        "",
        " 0.5",
        "0,5",
        "0x.8",
        "1e-999999999",
        "٠.٥"
      })
  void aBadFractionNamesTheKeyTheValueAndWhatIsAllowed(String text) {
    assertThat(problem(Map.of("gpu-fraction", text)))
        .contains("gpu-fraction", '"' + text + '"', "above 0 and below 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "-1", "2Gi", "1.5", "+5", "", "99999999999999999999"})
  void memoryAndDeviceCountsAreDigitsAboveZero(String text) {
    assertThat(problem(Map.of("gpu-memory", text))).contains("gpu-memory", "whole number of MiB");
    assertThat(problem(Map.of("gpu-memory", "1", "gpu-fraction-num-devices", text)))
        .contains("gpu-fraction-num-devices", "from 1 to 1024");
  }

  @Test
  void contradictionsAreRefused() {
    assertThat(problem(Map.of("gpu-fraction", "0.5", "gpu-memory", "10"))).contains("only one");
    assertThat(problem(Map.of("gpu-fraction-num-devices", "2")))
        .contains("needs gpu-fraction or gpu-memory");
    assertThat(problem(Map.of("mps", "true"))).contains("needs gpu-fraction or gpu-memory");
    assertThat(read(Map.of("mps", "false"))).isEqualTo(new ShareRequest.None());
    assertThat(
            ShareRequests.read(
                Map.of("gpu-fraction", "0.5"),
                new ShareRequests.Containers(List.of(), List.of("c"), true)))
        .isInstanceOfSatisfying(
            ShareRequest.Invalid.class,
            invalid -> assertThat(invalid.problem()).contains("nvidia.com/gpu limit"));
  }

  @ParameterizedTest
  @CsvSource({"side, false, 2", "setup, true, 0", "both, true, 1"})
  void aNamedContainerIsLookedForAmongInitContainersFirst(String name, boolean init, int index) {
    ShareRequest request = read(Map.of("gpu-fraction", "0.5", "gpu-fraction-container-name", name));
    assertThat(((ShareRequest.Valid) request).container())
        .isEqualTo(new FractionContainer(init, index));
  }

  @Test
  void anUnknownContainerIsRefusedWithTheNamesThatExist() {
    assertThat(problem(Map.of("gpu-fraction", "0.5", "gpu-fraction-container-name", "x")))
        .contains("\"x\"", "setup, both, main");
  }

  @Test
  void aHugeValueIsNotRepeatedInFull() {
    assertThat(problem(Map.of("gpu-fraction", "0." + "1".repeat(200_000)))).hasSizeLessThan(200);
  }

  private static ShareRequest read(Map<String, String> annotations) {
    return ShareRequests.read(annotations, CONTAINERS);
  }

  private static String problem(Map<String, String> annotations) {
    return ((ShareRequest.Invalid) read(annotations)).problem();
  }
}
