package dev.berth.core.sharing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.cluster.GpuLabels;
import dev.berth.core.model.cluster.NodeFact;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class SharingTest {
  @ParameterizedTest
  @CsvSource({
    "46068, 46000, true",
    "48305799168, 46000, true",
    "1048575, 1048500, true",
    "99, 100, false",
    "lots, 100, false",
    "'', 100, false"
  })
  void gpuMemoryIsRoundedDownToHundredsOfMib(String label, long mib, boolean known) {
    assertThat(
            GpuLabels.of(
                NodeFact.healthy("a", Map.of("nvidia.com/gpu.memory", label), Resources.NONE)))
        .isEqualTo(new GpuLabels(mib, known, null));
  }

  @ParameterizedTest
  @CsvSource({
    "0.5, 0, 1, 500, 0.50, 23000",
    "0.6, 0, 2, 1200, 0.60, 27600",
    "0.0001, 0, 1, 1, 0.01, 4",
    "0, 2000, 1, 44, 0.05, 2000",
    "0, 46000, 1, 1000, 1.00, 46000"
  })
  void chargesAndPortionsRoundUpAndMemoryLimitsRoundDown(
      BigDecimal fraction, long memory, int devices, long charge, String portion, long limit) {
    Share share = new Share(fraction, memory, devices);
    assertThat(
            List.<Object>of(share.charge(46000), share.portion(46000), share.memoryLimitMib(46000)))
        .containsExactly(charge, portion, limit);
  }

  @Test
  void aReservationPodHasTheNameThatKaiGivesIt() {
    assertThat(SharingNames.reservationPod("node-a", "g1"))
        .isEqualTo("gpu-reservation-79a9de7e68ba7e9a");
  }

  @ParameterizedTest
  @CsvSource({
    "web, web",
    "job-, job",
    "a.b, a.b",
    "Odd:Name, odd-name",
    "'', pod",
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa.bbbbbbbb, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
  })
  void mapNamesAreValidWhateverTheOwnerIsCalled(String base, String kept) {
    FractionContainer container = new FractionContainer(true, 3);
    String map =
        SharingNames.mainMap(SharingNames.mapStem(base, container, new Random(1)), container);
    assertThat(map).matches(Pattern.quote(kept) + "-[a-z0-9]{7}-shared-gpu-i3");
    assertThat(SharingNames.volume(map)).matches("[a-z0-9][a-z0-9-]{0,58}-vol");
  }

  static Stream<Arguments> reservations() {
    return Stream.of(
        Arguments.of(List.of(), new Reserved.Absent()),
        Arguments.of(List.of(reservation("a", null, null)), new Reserved.Starting()),
        Arguments.of(
            List.of(reservation("a", null, null), reservation("a", "GPU-1", null)),
            new Reserved.Yes("GPU-1")),
        Arguments.of(
            List.of(reservation("a", "-1", null)),
            new Reserved.Never("the reservation pod found no GPU")),
        Arguments.of(
            List.of(reservation("b", "GPU-1", null)),
            new Reserved.Never("the reservation pod is on another node")),
        Arguments.of(
            List.of(reservation("a", "GPU-1", "ended")),
            new Reserved.Never("the reservation pod ended")));
  }

  @ParameterizedTest
  @MethodSource("reservations")
  void onlyALiveReservationOnTheRightNodeIsUsed(
      List<Roster.Reservation> reservations, Reserved expected) {
    assertThat(Reserved.of(new Roster("g", Set.of(1L), List.of(), reservations, false), "a"))
        .isEqualTo(expected);
  }

  @Test
  void aLostReservationIsNeverMadeAgain() {
    assertThat(Reserved.of(new Roster("g", Set.of(1L), List.of(), List.of(), true), "a"))
        .isInstanceOf(Reserved.Never.class);
  }

  private static Roster.Reservation reservation(String node, String gpuId, String ended) {
    return new Roster.Reservation(
        new Ref(ObjectKind.POD, "uid", new Key("ns", "r")), node, gpuId, ended, true, true);
  }
}
