package dev.berth.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SettingsTest {
  @TempDir Path dir;

  @Test
  void theShippedFileIsTheDefaults() {
    Settings shipped = Settings.load(Path.of("conf/berth.yaml"), List.of());
    assertThat(shipped).isEqualTo(Settings.load(null, List.of()));
    assertThat(shipped.reservation().timeout()).isEqualTo(Duration.ofSeconds(40));
  }

  @Test
  void aFileOverridesTheDefaultsAndSetOverridesTheFile() throws IOException {
    Settings settings =
        load(
            "kubeconfig: k\nhttp: {port: 1}\nreservation: {timeout: 1m30s}",
            "http.port=2",
            "adoptSchedulers=a, b");
    assertThat(settings.http()).isEqualTo(new Settings.Listener("0.0.0.0", 2));
    assertThat(settings.reservation().timeout()).isEqualTo(Duration.ofSeconds(90));
    assertThat(settings.adoptSchedulers()).containsExactlyInAnyOrder("a", "b");
    assertThat(settings.kubeconfig()).isEqualTo(dir.resolve("k"));
  }

  @Test
  void aReservationPodCostsItsResourcesAndExactlyOneGpu() throws IOException {
    Settings settings =
        load(
            "",
            "reservation.resources={\"limits\":{\"memory\":\"1Ki\",\"nvidia.com/gpu\":4},\"requests\":{\"cpu\":0.1}}");
    assertThat(settings.reservation().cost().amounts())
        .isEqualTo(Map.of("memory", 1024L, "cpu", 100L, "pods", 1L, "nvidia.com/gpu", 1L));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      reservation: {timeot: 5s}       | unknown setting reservation.timeot; there are reservation.timeout,
      htp: {port: 1}                  | unknown setting htp; there are mode, kubeconfig, http,
      http: 80                        | http is a section
      http: {port: 70000}             | http.port is "70000", and must be a whole number from 0 to 65535
      reservation: {timeout: 40}      | reservation.timeout is "40", and must be a duration
      admission: {enabled: maybe}     | must be one of false, true
      gpuResources: nvidia.com/gpu    | must be a list
      gpuResources: [cpu]             | must be a list of resource names
      packing: {policy: worst}        | packing.policy is "worst", and must be one of best-fit
      reservation: {resources: {limits: {cpu: lots}}} | limits.cpu
      {http: {port: 1}, http: {port: 2}} | berth.yaml:1: found duplicate key http
      [a, b]                          | must be a YAML mapping
      http: {port: [                  | berth.yaml:1:
      """)
  void aBadFileNamesTheCause(String yaml, String message) {
    assertThatThrownBy(() -> load(yaml))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining("berth.yaml")
        .hasMessageContaining(message);
  }

  @ParameterizedTest
  @CsvSource({
    "nonsense, must be KEY=VALUE",
    "http.prot=1, unknown setting http.prot",
    "http=1, 'there are http.host, http.port'"
  })
  void aBadAssignmentNamesTheCause(String assignment, String message) {
    assertThatThrownBy(() -> load("", assignment))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(message);
  }

  @Test
  void assignmentsSurviveBeingWrittenToAFile() throws IOException {
    List<String> assignments =
        List.of(
            "http.port=0",
            "gpuResources=a.io/x,b.io/y",
            "sharing.runtimeClassName=",
            "reservation.appLabel=007",
            "reservation.podSecurityContext={}");
    assertThat(load(Values.load(null, assignments).assignedAsYaml()))
        .isEqualTo(Settings.load(null, assignments));
  }

  private Settings load(String yaml, String... assignments) throws IOException {
    return Settings.load(Files.writeString(dir.resolve("berth.yaml"), yaml), List.of(assignments));
  }
}
