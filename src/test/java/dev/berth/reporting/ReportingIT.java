package dev.berth.reporting;

import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.TestCluster.eventually;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.berth.api.Names;
import dev.berth.kube.client.Connections;
import dev.berth.kube.reports.QuotaJson;
import dev.berth.kube.reports.UsageJson;
import dev.berth.testing.Cli;
import dev.berth.testing.Custom;
import dev.berth.testing.Fault;
import dev.berth.testing.FaultProxy;
import dev.berth.testing.TestCluster;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What a tenant with only the role view is told, and what finance is. */
class ReportingIT {
  @RegisterExtension final TestCluster cluster = new TestCluster();
  @TempDir Path dir;

  @Test
  void aTenantSeesItsBudgetItsPlaceAndItsStartAndNoOtherTenant() throws IOException {
    String own = cluster.namespace();
    String other = cluster.newNamespace();
    cluster
        .add(node("a", 2))
        .start()
        .add(
            budget("org").limit("total", 5),
            budget(own).spec("parent", "org").limit("total", 8),
            budget(other).spec("parent", "org"));
    cluster.add(pod("secret").in(other).gpus(2).annotated(Names.RUN_TIME, "1h"));
    eventually(() -> assertThat(cluster.kubectl("get", "gpubudget", "org")).contains("total 2/5"));
    cluster.add(pod("secret-1").in(other).gpus(3), pod("secret-2").in(other).gpus(3));
    // Age is in seconds, and the name decides between equals.
    eventually(
        () ->
            assertThat(Instant.now().minusSeconds(1))
                .isAfter(
                    Instant.parse(
                        cluster
                            .get(pod("secret-2").in(other))
                            .getMetadata()
                            .getCreationTimestamp())));
    cluster.add(pod("g0").inGang("g", 2).gpus(1), pod("g1").inGang("g", 2).gpus(1));
    Path tenant = cluster.kubeconfigFor(dir, cluster.tokenWith("view", false));
    Function<String, Cli> berth =
        line -> Cli.run((line + " -n " + own + " --kubeconfig " + tenant).split(" "));

    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpuquota", "--kubeconfig", tenant.toString()))
                .containsPattern(
                    "berth +total 0/8 +total 3 +0.0 +1 +gang/g: Capacity, position 3, start 2\\d{3}-"));
    assertThat(berth.apply("status").out())
        .containsPattern("total +0 +8 +3 +under budget org")
        .containsPattern("gang g +\\d+s +3 +2\\d{3}-\\S+ +Capacity");
    assertThat(berth.apply("why gang/g -o json").json().getInteger("aheadCount")).isEqualTo(2);
    Path manifest =
        Files.writeString(
            dir.resolve("in.json"),
            Stream.of("p", "q")
                .map(name -> Yaml.json(pod(name).gpus(2).build()).encode())
                .collect(Collectors.joining("\n")));
    assertThat(berth.apply("plan -f " + manifest).out())
        .startsWith("1 would wait, 1 unknown.")
        .contains("it needs 2 under total, and budget org would leave 1");
    assertThat(Stream.of("status -o json", "why gang/g", "plan -f " + manifest).map(berth))
        .allSatisfy(run -> assertThat(run.out()).isNotEmpty().doesNotContain("secret", other));
    assertThat(berth.apply("usage").err()).contains("berth-viewer");

    cluster.kubectl("delete", "gpuquota", "berth", "--wait=false");
    eventually(() -> assertThat(cluster.kubectl("get", "gpuquota")).contains("position 3"));
    cluster.create(
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: any}, rules: [{apiGroups: [berth.dev], resources: [gpuquotas, gpuusages], verbs: ['*']}]}");
    try (KubernetesClient broad =
        Connections.open(cluster.kubeconfigFor(dir, cluster.tokenWith("any", true)), null)) {
      eventually(
          () ->
              assertThatThrownBy(
                      () ->
                          Custom.in(broad, QuotaJson.TYPE, own)
                              .withName("berth")
                              .edit(
                                  quota -> {
                                    Custom.put(quota, 99, "status", "used");
                                    return quota;
                                  }))
                  .hasMessageContaining("only Berth may write this"));
    }
  }

  @Test
  void useIsStoredOnceThoughRepliesAreLostAndIsKeptFor13Months() {
    YearMonth month = YearMonth.now(ZoneOffset.UTC);
    Stream.of(13, 14)
        .forEach(
            ago ->
                cluster.create(
                    "{apiVersion: berth.dev/v1alpha1, kind: GPUUsage, metadata: {name: '%1$s-01', labels: {berth.dev/month: '%1$s'}}, status: {until: '%1$s-02T00:00:00Z', rows: [{budget: '007', parents: org, className: l4, gpuHours: 1.5}]}}"
                        .formatted(month.minusMonths(ago))));
    cluster.add(node("a", 100)).start("fairness.recordEvery=200ms");
    cluster.add(pod("p").gpus(100)).awaitRunning("p");
    eventually(() -> assertThat(stored().getValue()).isPositive());
    Map.Entry<Instant, Double> first = stored();
    Predicate<FaultProxy.Call> write =
        call -> call.path().contains("gpuusages/") && call.method().equals("PUT");
    long writes = cluster.proxy().calls().stream().filter(write).count();
    cluster.proxy().on(write, Fault.loseReply(), 3);
    eventually(
        () ->
            assertThat(cluster.proxy().calls().stream().filter(write).count())
                .isGreaterThan(writes + 5));
    assertThat(cluster.get("/metrics"))
        .containsPattern("berth_report_failures_total\\{kind=\"GPUUsage\"} [1-9]");
    cluster.stop();
    cluster.start();
    cluster.stop();

    Map.Entry<Instant, Double> last = stored();
    assertThat(last.getValue() - first.getValue())
        .isCloseTo(
            100 * (double) Duration.between(first.getKey(), last.getKey()).toNanos() / 3.6e12,
            within(1e-5));
    assertThat(
            cluster.berth("usage", "--month", month.minusMonths(13).toString(), "-o", "csv").out())
        .contains(month.minusMonths(13) + "-01,'007,org,l4,1.5");
    assertThat(cluster.berth("usage", "--month", month.minusMonths(14).toString()).out())
        .contains("No use is stored");
  }

  /** Up to when use is stored, and that of the test's namespace on all days. */
  private Map.Entry<Instant, Double> stored() {
    JsonObject list = new JsonObject(cluster.kubectl("get", "gpuusages", "-o=json"));
    JsonArray days = list.getJsonArray("items");
    return Map.entry(
        UsageJson.until(days.getJsonObject(days.size() - 1)),
        UsageJson.report(YearMonth.now(ZoneOffset.UTC), list, cluster.namespace()).gpuHours());
  }

  @Test
  void aNamespaceWithNoBudgetHasAQuotaOnlyWhileSomethingWaits() {
    cluster.start().add(pod("p").gpus(1));
    eventually(
        () ->
            assertThat(cluster.kubectl("get", "gpuquota")).containsPattern("0/no limit +1 +pod/p"));
    cluster.add(node("a", 1));
    eventually(() -> assertThat(cluster.kubectl("get", "gpuquota", "-o=name")).isEmpty());
  }
}
