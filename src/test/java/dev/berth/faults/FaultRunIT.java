package dev.berth.faults;

import static dev.berth.testing.TestCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.berth.testing.OwnSandbox;
import dev.berth.testing.Promises;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.Tools;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ListOptions;
import io.fabric8.kubernetes.api.model.ListOptionsBuilder;
import io.fabric8.kubernetes.api.model.PodList;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.CleanupMode;
import org.junit.jupiter.api.io.TempDir;

/**
 * Work comes and goes while everything around Berth fails. The seed fixes the work and the order of
 * the faults, not their timing. {@code -Dfaults.restarts}, which the profile {@code long} sets,
 * adds the faults that stop a process.
 */
class FaultRunIT {
  private static final int PODS = Integer.getInteger("faults.pods", 400);
  static final boolean RESTARTS = System.getProperty("faults.restarts") != null;
  private static final List<Faults.Kind> QUICK =
      List.copyOf(EnumSet.range(Faults.Kind.COMPACT, Faults.Kind.HANG));
  private static final int FAULTS = Integer.getInteger("faults.count", QUICK.size());
  private static final long SEED = Long.getLong("faults.seed", 1);

  /** The longest stretch is the last fifth of the pods, which this allows two a second. */
  private static final Duration PATIENCE = Duration.ofMinutes(20).plusSeconds(PODS / 10);

  /** Each check of the budgets lists the whole cluster, which takes CPU from the work. */
  private static final Duration CHECK_EVERY = Duration.ofMillis(RESTARTS ? 2000 : 500);

  /** The heap is followed only in a run that is long enough to warm up. */
  private static final int PODS_PER_HEAP_SAMPLE = 2000;

  @TempDir(cleanup = CleanupMode.ON_SUCCESS)
  Path dir;

  private final List<Long> heapMib = new ArrayList<>();
  private int budgetChecks;

  @Test
  void noPromiseIsBrokenAndNothingIsLeftBehind() throws IOException {
    try (OwnSandbox own = new OwnSandbox(dir, true);
        Faults faults = new Faults(own, dir)) {
      Churn.prepare(own);
      faults.start();
      eventually(() -> assertThat(Devices.areGated(own)).isTrue());
      runWithFaults(own, faults);
      if (RESTARTS) {
        restoreEtcd(own, faults);
      } else {
        removeAllWork(own);
      }
      assertThat(faults.replicas)
          .allSatisfy(replica -> assertThat(replica.get("/healthz")).startsWith("200"));
      // The API server itself says "Internal error occurred" of a webhook that hangs.
      assertThat(logs())
          .filteredOn(line -> line.matches(".*nternal error(?! occurred).*"))
          .isEmpty();
    }
  }

  /** The snapshot has claims, gangs and sharers of which Berth then sees the end. */
  private void restoreEtcd(OwnSandbox own, Faults faults) throws IOException {
    String snapshot = dir.resolve("snapshot").toString();
    own.sandbox.whileStopped(
        etcd -> Tools.run(Path.of("/bin/cp"), "", List.of("-r", etcd.toString(), snapshot)));
    removeAllWork(own);
    own.sandbox.whileStopped(
        etcd -> {
          SharedSandbox.delete(etcd);
          Tools.run(Path.of("/bin/mv"), "", List.of(snapshot, etcd.toString()));
        });

    try (Promises.Watcher promises = Promises.watch(own.admin)) {
      assertThat(own.kubectl("get", "pods", "-A", "-o=name")).isNotEmpty();
      faults.leader();
      // Only a Berth that has seen the restored objects lets them go.
      removeAllWork(own);
      try (Churn churn = new Churn(own)) {
        CompletableFuture<Void> work = churn.start(SEED + 1);
        workUntil(own, faults, churn, work, () -> churn.ran.get() >= 20);
        churn.stop();
        work.join();
      }
      eventually(() -> assertThat(Promises.unsettled(own.admin)).isEmpty());
      removeAllWork(own);
      assertThat(promises.broken()).isEmpty();
    }
    assertThat(faults.replicas)
        .allSatisfy(
            replica -> assertThat(replica.jar().output()).contains("Listing everything again"));
  }

  private void workUntil(
      OwnSandbox own,
      Faults faults,
      Churn churn,
      CompletableFuture<Void> work,
      BooleanSupplier enough) {
    await()
        .atMost(PATIENCE)
        .pollInterval(CHECK_EVERY)
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .until(
            () -> {
              work.getNow(null);
              sample(own, faults, churn.made.get());
              return enough.getAsBoolean();
            });
  }

  private void runWithFaults(OwnSandbox own, Faults faults) throws IOException {
    try (Churn churn = new Churn(own);
        Promises.Watcher promises = Promises.watch(own.admin)) {
      CompletableFuture<Void> work = churn.start(SEED);
      List<Faults.Kind> order = order();
      for (int i = 0; i <= FAULTS; i++) {
        // The last fifth has no faults: each new term starts placement afresh, which would hide a
        // leak.
        int due = i == FAULTS ? PODS : (int) (0.8 * PODS * (i + 1) / FAULTS);
        int madeBefore = churn.made.get();
        workUntil(
            own, faults, churn, work, () -> churn.made.get() >= Math.max(due, madeBefore + 30));
        if (i < FAULTS) {
          System.err.printf(
              "Fault %d of %d, after %d pods: %s%n", i + 1, FAULTS, churn.made.get(), order.get(i));
          faults.inject(order.get(i), SEED + i);
        }
      }
      workUntil(
          own,
          faults,
          churn,
          work,
          () ->
              churn.rollouts.get() >= 3
                  && churn.reclaims.get() >= 3
                  && churn.withDevices.get() >= 3
                  && churn.workloads.get() >= 3
                  && churn.machines.get() >= 3
                  && churn.buyersRan.get() > 0);
      churn.stop();
      work.join();
      faults.clear();

      eventually(() -> assertThat(Promises.unsettled(own.admin)).isEmpty());
      assertThat(promises.broken()).isEmpty();
      assertThat(budgetChecks).isPositive();

      assertThat(churn.editor.edits).hasPositiveValue();
      System.err.printf(
          "Seed %d: %d pods made, %d seen running, %d tenant's edits, %d rollouts, %d reclaims, %d pods with DRA devices, %d Workloads, %d VMs, %d faults, %d budget checks, heap in MiB %s%n",
          SEED,
          churn.made.get(),
          churn.ran.get(),
          churn.editor.edits.get(),
          churn.rollouts.get(),
          churn.reclaims.get(),
          churn.withDevices.get(),
          churn.workloads.get(),
          churn.machines.get(),
          FAULTS,
          budgetChecks,
          heapMib);
      if (heapMib.size() > 2) {
        assertThat(heapMib.get(heapMib.size() - 1)).isLessThanOrEqualTo(heapMib.get(1) * 5 / 4);
      }
    }
  }

  /** Each kind once, then the quick ones twice more, and so on. */
  private static List<Faults.Kind> order() {
    List<Faults.Kind> all = RESTARTS ? List.of(Faults.Kind.values()) : QUICK;
    List<Faults.Kind> cycle = Stream.of(all, QUICK, QUICK).flatMap(List::stream).toList();
    List<Faults.Kind> order =
        new ArrayList<>(
            IntStream.range(0, FAULTS).mapToObj(i -> cycle.get(i % cycle.size())).toList());
    Collections.shuffle(order, new Random(SEED));
    return order;
  }

  /**
   * Budgets and claims span several kinds, which only lists of one revision show as they were
   * together.
   */
  private void sample(OwnSandbox own, Faults faults, int made) {
    PodList pods = own.admin.pods().inAnyNamespace().list();
    ListOptions then =
        new ListOptionsBuilder()
            .withResourceVersion(pods.getMetadata().getResourceVersion())
            .withResourceVersionMatch("Exact")
            .build();
    List<GenericKubernetesResource> custom =
        Stream.of("GPUClass", "GPUBudget", "GPUClaim")
            .flatMap(
                kind ->
                    own
                        .admin
                        .genericKubernetesResources("berth.dev/v1alpha1", kind)
                        .inAnyNamespace()
                        .list(then)
                        .getItems()
                        .stream())
            .toList();
    assertThat(Promises.excesses(own.admin.nodes().list().getItems(), pods.getItems(), custom))
        .allSatisfy((what, excess) -> assertThat(excess).as(what).isNotPositive());
    budgetChecks++;
    if (made / PODS_PER_HEAP_SAMPLE > heapMib.size()) {
      heapMib.add(faults.replicas.get(0).heapMib());
      System.err.printf("Heap in MiB, after %d pods: %s%n", made, heapMib);
    }
  }

  private static void removeAllWork(OwnSandbox own) {
    Stream.of(Churn.TENANTS, Loans.TEAMS, List.of(Devices.TEAM, Workloads.TEAM, Machines.TEAM))
        .flatMap(List::stream)
        .forEach(
            tenant ->
                own.kubectl(
                    "delete",
                    "virtualmachines,virtualmachineinstances,workloads,deployments,statefulsets,replicasets,pods,gpuclaims",
                    "--all",
                    "--wait=false",
                    "-n",
                    tenant));
    eventually(
        () -> {
          assertThat(
                  own.kubectl(
                      "get",
                      "pods,gpuclaims,gpugangs,gpupreemptions,resourceclaims",
                      "-A",
                      "-o=name"))
              .isEmpty();
          assertThat(
                  own.kubectl(
                          "get",
                          "gpuquotas",
                          "-A",
                          "-o=jsonpath={range .items[*]}{.status.waiting} {.status.used}{'\\n'}{end}")
                      .lines())
              .isNotEmpty()
              .containsOnly("0 0");
          assertThat(own.kubectl("get", "configmaps", "-A", "-o=name"))
              .doesNotContain("shared-gpu");
          assertThat(own.kubectl("get", "nodes", "-o=yaml"))
              .doesNotContain("berth.dev/kept", "berth.dev/closed", "do-not-disrupt");
        });
  }

  private List<String> logs() throws IOException {
    List<String> lines = new ArrayList<>();
    try (var files = Files.newDirectoryStream(dir, "berth*.log")) {
      for (Path file : files) {
        lines.addAll(Files.readAllLines(file));
      }
    }
    return lines;
  }
}
