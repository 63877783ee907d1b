package dev.berth.bench;

import dev.berth.core.model.ObjectKind;
import dev.berth.faults.Replica;
import dev.berth.kube.client.ApiType;
import dev.berth.testing.OwnSandbox;
import dev.berth.testing.Promises;
import dev.berth.testing.SharedSandbox;
import dev.berth.testing.TestNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The benchmark of {@code docs/reference/performance.md}. It is no test. */
@Command(name = "bench", mixinStandardHelpOptions = true)
public final class Bench implements Callable<Integer> {
  enum Case {
    PACED,
    GANG,
    GANG50,
    BIND,
    NATIVE,
    WEBHOOK,
    PLAIN,
    FREED,
    MEMORY,
    FAILOVER,
    CORE,
    SCALE,
    BACKLOG
  }

  private static final Set<Case> FOR_ANY_UNGATER = EnumSet.of(Case.PACED, Case.GANG, Case.GANG50);

  @Parameters(description = "Of ${COMPLETION-CANDIDATES}. Default: all but SCALE and BACKLOG.")
  List<Case> cases = new ArrayList<>();

  @Option(names = "--rounds", description = "How many rounds count. Default: ${DEFAULT-VALUE}.")
  int rounds = 3;

  @Option(
      names = "--warm-up",
      description = "How many rounds come before those. Default: ${DEFAULT-VALUE}.")
  int warmUp = 2;

  @Option(
      names = "--peer",
      paramLabel = "NAME=KUBECONFIG",
      description = "A throwaway cluster whose controller takes turns in the Workload cases.")
  Map<String, Path> peers = new LinkedHashMap<>();

  @Option(
      names = "--peer-cases",
      split = ",",
      description = "The cases that peers take part in, if they are others.")
  Set<Case> peerCases = FOR_ANY_UNGATER;

  @Option(
      names = "--floor-as-berth",
      description = "Add a second floor, with Berth's service account and admission policies.")
  boolean floorAsBerth;

  @Option(
      names = "--backlogs",
      split = ",",
      description = "Of ${COMPLETION-CANDIDATES}. Default: all.")
  Set<Backlog> backlogs = EnumSet.allOf(Backlog.class);

  @Option(
      names = "--nodes",
      split = ",",
      description = "The sizes of SCALE, in rising order. Default: ${DEFAULT-VALUE}.")
  List<Integer> sizes = List.of(1000, 5000);

  private final Deque<AutoCloseable> opened = new ArrayDeque<>();
  private Path dir;

  public static void main(String[] args) {
    System.exit(
        new CommandLine(new Bench()).setCaseInsensitiveEnumValuesAllowed(true).execute(args));
  }

  @Override
  public Integer call() throws Exception {
    List<Case> chosen =
        cases.isEmpty()
            ? List.copyOf(EnumSet.complementOf(EnumSet.of(Case.SCALE, Case.BACKLOG)))
            : cases;
    if (warmUp + rounds > NativeCases.MAX_ROUNDS
        && (chosen.contains(Case.NATIVE) || chosen.contains(Case.WEBHOOK))) {
      System.err.println(
          "NATIVE and WEBHOOK take at most "
              + NativeCases.MAX_ROUNDS
              + " rounds, with the warm-up");
      return 2;
    }
    dir = Files.createTempDirectory("berth-bench");
    List<Case> contests = chosen.stream().filter(each -> each.compareTo(Case.MEMORY) < 0).toList();
    if (!contests.isEmpty()) {
      closing(() -> compare(contests));
    }
    if (chosen.contains(Case.MEMORY)) {
      closing(this::memory);
    }
    if (chosen.contains(Case.FAILOVER)) {
      closing(this::failover);
    }
    if (chosen.contains(Case.SCALE)) {
      closing(this::scale);
    }
    for (Backlog backlog : chosen.contains(Case.BACKLOG) ? backlogs : Set.<Backlog>of()) {
      closing(() -> backlog(backlog));
    }
    if (chosen.contains(Case.CORE)) {
      new Runner(
              new OptionsBuilder()
                  .include(CoreBenchmarks.class.getName())
                  .shouldFailOnError(true)
                  .build())
          .run();
    }
    // After a failure, the logs are left there.
    SharedSandbox.delete(dir);
    return 0;
  }

  /**
   * Each contestant has a control plane of its own, and they take turns, since a machine's speed
   * drifts.
   */
  private void compare(List<Case> contests) {
    OwnSandbox bare = cluster(Plane.FLOOR, false);
    bare.kubectl(
        "delete", "validatingadmissionpolicybindings,validatingadmissionpolicies", "--all");
    List<Plane> planes =
        new ArrayList<>(List.of(plane(Plane.FLOOR, bare.sandbox.adminKubeconfig())));
    if (floorAsBerth) {
      OwnSandbox guarded = cluster("guarded", true);
      Plane floor = plane(Plane.GUARDED_FLOOR, guarded.sandbox.adminKubeconfig());
      floor.standInAs(guarded.sandbox.berthKubeconfig());
      planes.add(floor);
    }
    OwnSandbox own = cluster("berth", true);
    berth(own).start();
    planes.add(plane("berth", own.sandbox.adminKubeconfig()));
    peers.forEach((name, kubeconfig) -> planes.add(plane(name, kubeconfig)));
    for (Case each : contests) {
      Results results = new Results(each);
      for (int round = -warmUp; round < rounds; round++) {
        for (Plane plane : planes) {
          if (takesPart(plane, each)) {
            results.add(plane.name, round >= 0, run(each, plane));
            plane.awaitQuiet();
          }
        }
      }
      results.print();
    }
    for (Plane plane : planes) {
      List<String> broken =
          Stream.concat(
                  Promises.broken(plane.client).stream(), Promises.unsettled(plane.client).stream())
              .toList();
      Core.require(broken.isEmpty(), plane.name + ": " + broken);
    }
  }

  /** No Berth answers the second floor's webhook, so its pods cannot ask for GPUs. */
  private boolean takesPart(Plane plane, Case which) {
    return plane.name.equals(Plane.GUARDED_FLOOR)
        ? FOR_ANY_UNGATER.contains(which) || which == Case.PLAIN || which == Case.FREED
        : !peers.containsKey(plane.name) || peerCases.contains(which);
  }

  private static Map<String, Double> run(Case which, Plane plane) {
    return switch (which) {
      case PACED -> new WorkloadCases(plane).paced();
      case GANG -> new WorkloadCases(plane).gang(1000);
      case GANG50 -> new WorkloadCases(plane).gang(50);
      case PLAIN -> PlainCase.run(plane);
      case FREED -> new FreedCase(plane).run();
      case BIND -> new BindCase(plane).run();
      case NATIVE -> new NativeCases(plane).mixed();
      case WEBHOOK -> new NativeCases(plane).creation();
      default -> throw new IllegalArgumentException(which + " is no contest");
    };
  }

  private void memory() {
    OwnSandbox own = cluster("memory", true);
    Replica berth = berth(own).start();
    Plane plane = plane("berth", own.sandbox.adminKubeconfig());
    // A few reclaims turn on all of fair sharing.
    new FreedCase(plane).run();
    IntStream.range(0, 10).forEach(i -> new WorkloadCases(plane).gang(1000));
    System.out.printf(
        "MEMORY   RSS %d MiB (peak %d), live heap %d MiB%n",
        berth.statusMib("VmRSS"), berth.statusMib("VmHWM"), berth.heapMib());
  }

  /** With no webhook, which would refuse the pods that are made while Berth is down. */
  private void scale() {
    OwnSandbox own = cluster("scale", false);
    Scale scale =
        new Scale(
            own,
            open(new Plane("berth", own.sandbox.adminKubeconfig())),
            () ->
                new Replica(own, dir, own.sandbox.berthKubeconfig(), "leaderElection.enabled=false")
                    .asShipped());
    sizes.forEach(scale::run);
  }

  /**
   * With no webhook, and no limit on the writes that say why the backlog waits, so that it is soon
   * there.
   */
  private void backlog(Backlog backlog) {
    OwnSandbox own = cluster(backlog.name(), false);
    Replica berth =
        open(new Replica(
                    own,
                    dir,
                    own.sandbox.berthKubeconfig(),
                    TestNode.LEVELS,
                    "api.statusWritesPerSecond=1000",
                    "gangs.holdAfter=1s")
                .asShipped())
            .start();
    new BacklogCase(open(new Plane("berth", own.sandbox.adminKubeconfig())), berth, backlog).run();
  }

  private void failover() {
    OwnSandbox own = cluster("failover", true);
    Failover failover = open(new Failover(own, plane("berth", own.sandbox.adminKubeconfig()), dir));
    Results results = new Results(Case.FAILOVER);
    IntStream.range(0, rounds).forEach(round -> results.add("berth", true, failover.run()));
    results.print();
  }

  /** It has Kueue's and KAI's own CRDs where those are at hand. */
  private OwnSandbox cluster(String name, boolean webhook) {
    OwnSandbox own = open(new OwnSandbox(dir.resolve(name), webhook));
    Map.of(ApiType.of(ObjectKind.WORKLOAD), "kueue/workloads", BindCase.TYPE, "kai/bindrequests")
        .forEach(
            (type, file) -> {
              Path real = Path.of("../shared/upstream", file + ".crd.yaml");
              if (Files.exists(real)) {
                own.kubectl("create", "-f", real.toString());
                own.awaitKind(type);
              } else {
                System.err.println(
                    real + " is not there, so a CRD that takes any object stands in");
                own.installKind(type);
              }
            });
    return own;
  }

  private Replica berth(OwnSandbox own) {
    return open(
        new Replica(
                own,
                dir,
                own.sandbox.berthKubeconfig(),
                "admission.port=" + own.sandbox.webhookPort(),
                "fairness.minRunTime=0s")
            .asShipped());
  }

  private Plane plane(String name, Path kubeconfig) {
    Plane plane = open(new Plane(name, kubeconfig));
    plane.addNodes();
    return plane;
  }

  private <T extends AutoCloseable> T open(T resource) {
    opened.push(resource);
    return resource;
  }

  private void closing(Runnable work) throws Exception {
    try {
      work.run();
    } finally {
      while (!opened.isEmpty()) {
        opened.pop().close();
      }
    }
  }
}
