package dev.berth.kube.calls;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.commands.Replacement;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.batch.v1.Job;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ControllersTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      true  | {backoffLimit: 1} | {}
      false | {backoffLimit: 0} | {}
      false | {backoffLimit: 2} | {failed: 1, uncountedTerminatedPods: {failed: [x]}}
      false | {backoffLimit: 1} | {terminating: 1}
      false | {backoffLimit: 6, suspend: true} | {}
      false | {backoffLimit: 6} | {conditions: [{type: FailureTarget, status: "True"}]}
      false | {backoffLimit: 6} | {succeeded: 1}
      true  | {backoffLimit: 6, completions: 2} | {succeeded: 1}
      false | {backoffLimit: 99, backoffLimitPerIndex: 1} | {}
      true  | {backoffLimit: 99, backoffLimitPerIndex: 2} | {}
      false | {backoffLimit: 6, podFailurePolicy: {rules: [{action: FailJob, onPodConditions: [{type: PodScheduled, status: "False"}]}]}} | {}
      true  | {backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: PodScheduled, status: "False"}]}]}} | {}
      false | {backoffLimit: 0, podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}} | {}
      """)
  void aJobsPodGoesOnlyIfItsPolicyAllowsAnother(boolean allowed, String spec, String status) {
    Job job =
        Yaml.as(
            Yaml.json(
                "{apiVersion: batch/v1, kind: Job, metadata: {uid: j}, spec: %s, status: %s}"
                    .formatted(spec, status)),
            Job.class);
    Pod pod =
        pod("p")
            .annotated("batch.kubernetes.io/job-index-failure-count", "1")
            .with("status: {conditions: [{type: PodScheduled, status: 'False'}]}")
            .build();
    Replacement replacement = Controllers.ofJob(job, pod);
    assertThat(
            replacement instanceof Replacement.AtAFailure counted
                ? counted.afterOneMore(0).isPresent()
                : replacement instanceof Replacement.Certain)
        .isEqualTo(allowed);
  }

  @Test
  void aDeleteThatTheJobHasYetToCountIsCounted() {
    assertThat(new Replacement.AtAFailure("j", 0, 1).afterOneMore(1)).isEmpty();
  }
}
