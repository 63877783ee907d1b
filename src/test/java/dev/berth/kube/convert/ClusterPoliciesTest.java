package dev.berth.kube.convert;

import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.json.JsonObject;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterPoliciesTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      v26.7.0  | {cdi: {enabled: true}}                           | true  | false | nvidia
      v25.10.0 | {}                                               | true  | false | nvidia
      v26.7.0  | {cdi: {enabled: false}, operator: {runtimeClass: gpu}} | false | false | gpu
      v26.7.0  | {cdi: {enabled: true, nriPluginEnabled: true}}   | true  | true  | ''
      v25.3.4  | {cdi: {enabled: true, default: false}}           | false | false | nvidia
      v25.3.4  | {cdi: {enabled: true, default: true}}            | true  | false | nvidia
      unknown  | {cdi: {enabled: true}}                           | true  | false | nvidia
      unknown  | {cdi: nonsense}                                  | false | false | nvidia
      """)
  void gpusAreNamedAsThatVersionOfTheOperatorExpects(
      String version, String spec, boolean cdi, boolean nri, String runtimeClass) {
    JsonObject policy =
        Yaml.json(
            "{metadata: {labels: {app.kubernetes.io/version: %s}}, spec: %s}"
                .formatted(version, spec));

    assertThat(
            ClusterPolicies.read(DocumentFacts.as(policy, GenericKubernetesResource.class))
                .injection())
        .isEqualTo(new DeviceInjection(cdi, nri, runtimeClass));
  }
}
