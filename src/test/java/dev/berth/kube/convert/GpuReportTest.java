package dev.berth.kube.convert;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.pod.GpuReport;
import dev.berth.kube.json.LeanJson;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.Pod;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What Berth makes of a reservation pod's init container, as the watch brings it. */
class GpuReportTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ''    | state: {running: {}} | |
      ''    | state: {terminated: {exitCode: 0, message: "GPU-a\\n"}} | GPU-a |
      ''    | state: {terminated: {exitCode: 0, message: "GPU-a\\nGPU-b"}} | | does not see exactly one GPU: GPU-a GPU-b
      ''    | lastState: {terminated: {exitCode: 127, message: not found}} | | could not run nvidia-smi (exit code 127): not found
      GPU-a | state: {terminated: {exitCode: 9, message: no driver yet}} | GPU-a |
      GPU-a | state: {terminated: {exitCode: 0, message: GPU-b}} | GPU-a | now reports GPU-b in place of GPU-a
      """)
  void aReportIsAnIdOrAProblem(String recorded, String status, String gpuId, String problem) {
    Pod pod =
        pod("r")
            .labelled(KaiNames.GROUP, "g")
            .annotated(Names.GPU_ID, recorded)
            .with("status: {initContainerStatuses: [{name: report-gpu, " + status + "}]}")
            .build();

    assertThat(PodFacts.of(LeanJson.read(Yaml.json(pod).encode(), Pod.class)).sharing().report())
        .isEqualTo(new GpuReport(gpuId, !recorded.isEmpty(), problem));
  }
}
