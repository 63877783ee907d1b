package dev.berth.kube.convert;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.kubernetes.api.model.Pod;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodRequestsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      3 | {containers: [{name: a, resources: {requests: {cpu: 1}}}, {name: b, resources: {limits: {cpu: 2}}}]}
      5 | {containers: [{name: a, resources: {requests: {cpu: 1}}}], initContainers: [{name: i, resources: {requests: {cpu: 5}}}]}
      3 | {containers: [{name: a, resources: {requests: {cpu: 1}}}], initContainers: [{name: s, restartPolicy: Always, resources: {requests: {cpu: 2}}}]}
      6 | {initContainers: [{name: s, restartPolicy: Always, resources: {requests: {cpu: 2}}}, {name: i, resources: {requests: {cpu: 4}}}]}
      4 | {initContainers: [{name: i, resources: {requests: {cpu: 4}}}, {name: s, restartPolicy: Always, resources: {requests: {cpu: 2}}}]}
      3 | {containers: [{name: a, resources: {requests: {cpu: 1}}}], overhead: {cpu: 2}}
      7 | {containers: [{name: a, resources: {requests: {cpu: 1}}}], resources: {requests: {cpu: 7}}}
      """)
  void requestsAddUpAsTheSchedulerAddsThem(long cores, String spec) {
    assertThat(PodRequests.of(pod("p").spec(spec).build()).get("cpu")).isEqualTo(cores * 1000);
  }

  @Test
  void aContainerThatIsShrinkingStillHoldsItsOldSize() {
    Pod pod =
        pod("p")
            .limit("cpu", "1")
            .with("status: {containerStatuses: [{name: main, resources: {requests: {cpu: 4}}}]}")
            .build();
    assertThat(PodRequests.of(pod).get("cpu")).isEqualTo(4000);
  }
}
