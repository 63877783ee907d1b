package dev.berth.setup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.berth.config.Settings;
import dev.berth.core.model.cluster.Autoscaler;
import dev.berth.kube.calls.Webhooks;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import dev.berth.testing.Chart;
import dev.berth.testing.Tools;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The chart, as Helm renders it. */
class ChartTest {
  private static final Path MANIFEST = Path.of("k8s/berth.yaml");

  @TempDir Path dir;

  @Test
  void thePlainManifestIsWhatTheChartRenders() throws IOException {
    // Versions of Helm differ in their blank lines.
    String rendered =
        "# Rendered from the chart. To write it again: mvn test -Dtest=ChartTest -DupdateManifest\n"
            + Chart.render("--include-crds")
                .lines()
                .filter(line -> !line.isBlank())
                .collect(Collectors.joining("\n", "", "\n"));
    if (System.getProperty("updateManifest") != null) {
      Files.writeString(MANIFEST, rendered);
    }
    assertThat(Files.readString(MANIFEST)).as("k8s/berth.yaml is stale").isEqualTo(rendered);
  }

  @Test
  void anObserverGetsNoWebhookNoPolicyAndNoRightToWrite() throws IOException {
    List<Document> all = Chart.objects("--set=settings.mode=observe");

    assertThat(all).extracting(Document::group).doesNotContain("admissionregistration.k8s.io");
    assertThat(all)
        .filteredOn(
            each ->
                each.kind().endsWith("Binding") && each.json().encode().contains("ServiceAccount"))
        .extracting(each -> Trees.string(each.json(), "roleRef", "name"))
        .containsOnly("berth-reader");
    assertThat(
            all.stream()
                .filter(each -> each.key().name().equals("berth-reader"))
                .flatMap(role -> Trees.items(role.json().getValue("rules")).stream())
                .filter(
                    rule ->
                        !Trees.items(Trees.at(rule, "resources"))
                            .get(0)
                            .toString()
                            .endsWith("reviews"))
                .<Object>flatMap(rule -> Trees.items(Trees.at(rule, "verbs")).stream()))
        .containsOnly("get", "list", "watch");
    assertThat(settings(all).observes()).isTrue();
  }

  @Test
  void settingsReachBothTheControllerAndTheWebhook() throws IOException {
    List<Document> all =
        Chart.objects(
            "--set=image=my/berth:1,settings.exemptNamespaces={ops},settings.gpuResources={b.io/gpu,a.io/gpu},settings.reservation.namespace=held,settings.api.qps=1000000");

    assertThat(settings(all).reservation().image()).isEqualTo("my/berth:1");
    assertThat(settings(all).exempts("ops")).isTrue();
    assertThat(only(all, "MutatingWebhookConfiguration").encode())
        .contains("['a.io/gpu', 'b.io/gpu'].exists(r,", "\"held\",\"ops\"");
  }

  @Test
  void berthMayPatchNodesOnlyWithAnAutoscaler() throws IOException {
    String right = "\"resources\":[\"nodes\"],\"verbs\":[\"patch\"]";
    List<Document> all = Chart.objects("--set=settings.autoscaling.provider=karpenter");
    assertThat(settings(all).autoscaling().provider()).isEqualTo(Autoscaler.KARPENTER);
    assertThat(all).anyMatch(each -> each.json().encode().contains(right));
    assertThat(Chart.objects()).noneMatch(each -> each.json().encode().contains(right));
  }

  @Test
  void withCertManagerBerthReadsTheSecretAndLeavesItAlone() throws IOException {
    List<Document> all =
        Chart.objects("--set=certManager.enabled=true,serviceMonitor.enabled=true");

    assertThat(Trees.string(only(all, "Certificate"), "spec", "secretName"))
        .isEqualTo(Webhooks.SECRET_KEY.name());
    assertThat(only(all, "Certificate").encode()).contains(Webhooks.HOST);
    assertThat(Webhooks.CONFIGURATIONS)
        .allSatisfy(type -> assertThat(only(all, type.kind()).encode()).contains("inject-ca-from"));
    assertThat(settings(all).admission())
        .matches(Settings.Admission::usesSecret)
        .matches(each -> !each.makesCertificate());
    assertThat(only(all, "PrometheusRule").encode())
        .contains("BerthHasNoLeader", "{{ $labels.class }}");
    assertThat(only(all, "ServiceMonitor").encode()).contains("\"port\":\"http\"");
  }

  @Test
  void aPlatformFillsInOnlyWhatIsLeftUnset() throws IOException {
    List<Document> gke = Chart.objects("--set=platform=gke,settings.sharing.runtimeClassName=mine");

    assertThat(settings(gke).admission().listener().port()).isEqualTo(10250);
    assertThat(only(gke, "Deployment").encode())
        .contains("\"containerPort\":10250")
        .doesNotContain("runAsUser", "emptyDir");
    assertThat(settings(gke).sharing().runtimeClassName()).isEqualTo("mine");
    assertThat(settings(Chart.objects("--set=platform=eks")).admission().listener().port())
        .isEqualTo(9443);
    assertThat(only(Chart.objects("--set=platform=aks"), "MutatingWebhookConfiguration").encode())
        .contains("\"admissions.enforcer/disabled\":\"true\"");
  }

  @Test
  void onTheHostNetworkTheNamespaceAllowsItAndTheKubeletsPortIsRefused() {
    List<Document> all = Chart.objects("--set=hostNetwork=true");

    assertThat(only(all, "Deployment").encode()).contains("\"hostNetwork\":true", "\"maxSurge\":0");
    assertThat(only(all, "Namespace").encode()).contains("berth-system", "privileged");
    assertThatThrownBy(() -> Chart.render("--set=hostNetwork=true,platform=gke"))
        .hasMessageContaining("the kubelet's");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "createReservationNamespace=false | false",
        "createReservationNamespace=false,createReservationAccount=true | true",
        "createReservationAccount=false | false"
      })
  void theReservationAccountFollowsItsNamespaceUnlessToldOtherwise(String values, boolean made) {
    assertThat(
            Chart.objects("--set=" + values).stream()
                .anyMatch(
                    each ->
                        each.kind().equals("ServiceAccount")
                            && each.key().name().equals("kai-resource-reservation")))
        .isEqualTo(made);
  }

  @Test
  void aMisspeltValueIsRefused() {
    Tools.find("helm");
    assertThatThrownBy(() -> Chart.render("--set=replica=3")).hasMessageContaining("replica");
  }

  private Settings settings(List<Document> all) throws IOException {
    return Settings.load(
        Files.writeString(
            dir.resolve("berth.yaml"), Trees.string(only(all, "ConfigMap"), "data", "berth.yaml")),
        List.of());
  }

  private static JsonObject only(List<Document> all, String kind) {
    return all.stream().filter(each -> each.kind().equals(kind)).findAny().orElseThrow().json();
  }
}
