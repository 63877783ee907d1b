package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.core.scheduler.CustomStore.VMI;
import static dev.berth.testing.Custom.budget;
import static dev.berth.testing.Custom.claim;
import static dev.berth.testing.Custom.gpuClass;
import static dev.berth.testing.Custom.vm;
import static dev.berth.testing.Custom.vmi;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.ledger.Limits;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.ledger.SharedGpu;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.kube.convert.ClusterFacts;
import dev.berth.kube.convert.GangJson;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.sandbox.autoscaler.Pool;
import dev.berth.sandbox.autoscaler.Provider;
import dev.berth.testing.Custom;
import dev.berth.testing.Promises;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * One random history of pods, gangs, claims, VMs, Deployments, StatefulSets, Kueue's and KAI's
 * pods, node changes, lagging watches, failed writes and restarts.
 */
final class History extends ClaimWorld {
  static final int STEPS = 120;
  private static final List<String> TENANTS = List.of("team", "other");

  private final Random random;
  private final Store store = world.store;
  private final boolean withClaims;
  private final boolean withGangs;
  private final Optional<Tenant> editor;
  private final RandomRules rules;
  private final OtherSchedulers others;
  private final Optional<AppControllers> apps;
  private final Optional<Lending> lending;
  private final Optional<Provider> autoscaler;
  private int names;

  /** What the history has exercised, so that a test can tell that it was worth playing. */
  final Set<String> covered = new HashSet<>();

  History(long seed, boolean withTenant) {
    this(seed, withTenant, false);
  }

  History(long seed, boolean withTenant, boolean lends) {
    this(seed, withTenant, lends, Optional.empty());
  }

  /** With the autoscaler of this name, if there is one. */
  History(long seed, boolean withTenant, boolean lends, Optional<String> provider) {
    super(
        Stream.concat(
                lends ? Lending.settings(seed).stream() : Stream.empty(),
                provider.stream()
                    .flatMap(
                        name ->
                            Stream.of(
                                "autoscaling.provider=" + name,
                                "autoscaling.delay=0s",
                                "autoscaling.timeout=5m")))
            .toList());
    autoscaler = provider.map(Provider::new);
    random = new Random(seed * 0x9E3779B97F4A7C15L);
    lending = Optional.of(new Lending(world, random)).filter(unused -> lends);
    withClaims = withTenant || lends || seed % 4 != 0;
    withGangs = withTenant || seed % 3 == 0;
    editor = Optional.of(new Tenant(world, random)).filter(unused -> withTenant);
    rules = new RandomRules(store, random);
    others = new OtherSchedulers(world, random);
    apps = Optional.of(new AppControllers(world, random)).filter(unused -> seed % 5 < 2);
    // Ids of equal length sort by age, so the ids that a failed plan skips change no choice.
    world.groupIds = 100_000;
  }

  void play() {
    play(() -> {});
  }

  /** Plays it, and pauses for questions halfway and when it has come to rest. */
  void play(Runnable questions) {
    IntStream.range(0, 3).forEach(i -> world.add(nodeNumber(i, i + 2)));
    if (withClaims) {
      given(
          gpuClass("even").selecting("kind", "0"),
          gpuClass("odd")
              .selecting("kind", "1")
              .spec("onCordon", random.nextBoolean() ? "Stay" : "Move"),
          budget("org").limit("total", 5 + random.nextInt(6)).spec("surge", 1),
          budget("team")
              .spec("parent", "org")
              .spec("surge", random.nextInt(2))
              .limit("class/even", 1 + random.nextInt(5)),
          budget("other")
              .spec("parent", "org")
              .limit(Limits.SHARED_GPUS, editor.isPresent() ? 2 : 99)
              .limit("total", "3500m")
              .limit(Resources.GPU, 4));
    }
    lending.ifPresent(Lending::begin);
    for (int step = 0; step < STEPS; step++) {
      step();
      lending.ifPresent(this::stepLending);
      editor.ifPresent(Tenant::step);
      autoscaler.ifPresent(this::stepAutoscaler);
      if (apps.isPresent()) {
        stepApps(apps.get());
      }
      if (step == STEPS / 2) {
        questions.run();
      }
    }
    for (int i = 0; i < (editor.isPresent() || lending.isPresent() ? 8 : 4); i++) {
      lending.ifPresent(Lending::endVictims);
      editor.ifPresent(Tenant::collectGarbage);
      checked(() -> world.settle().pass(Duration.ofMinutes(20)));
    }
    for (int i = 0; autoscaler.isPresent() && i < 8; i++) {
      world.settle().pass(Duration.ofSeconds(3));
    }
    settle();
    questions.run();
    checkAtRest();
    checkNothingLeaks();
  }

  /** A preemption takes several writes in a row, which the random steps seldom make. */
  private void stepLending(Lending lender) {
    lender.step();
    if (random.nextInt(3) == 0) {
      world.hear();
      List.copyOf(world.pending).stream()
          .filter(command -> random.nextInt(4) > 0)
          .forEach(command -> checked(() -> world.carryOut(command)));
    }
    if (random.nextInt(6) == 0) {
      world.add(lender.next().apply(newPod("n" + names++).in(pick(TENANTS).orElseThrow())));
    }
  }

  /**
   * Its one node is never removed, since these histories bind few of the pods that are released.
   */
  private void stepAutoscaler(Provider provider) {
    if (random.nextInt(4) == 0) {
      world.pass(Duration.ofSeconds(1)).decide();
      Pool pool =
          new Pool("pool", nodeNumber(1, 2).build(), 1, Duration.ofSeconds(30), Duration.ofDays(1));
      Cloud.apply(
          world,
          provider.next(world.now(), List.of(pool), store.nodes.values(), store.pods.values()));
    }
  }

  /** Rollouts take many steps in a row, which the random ones seldom make. */
  private void stepApps(AppControllers controllers) {
    int roll = random.nextInt(12);
    if (roll == 0) {
      // Berth cannot answer for decisions that it made before it could know.
      checked(world::settle);
      controllers.edit();
      world.hear();
    } else if (roll < 5) {
      controllers.reconcile();
    } else if (roll == 5) {
      checked(world::settle);
    }
    world
        .scheduler
        .summary()
        .holdsByKind()
        .forEach((kind, count) -> covered.add(count > 0 ? kind + " hold" : ""));
  }

  private void step() {
    int roll = random.nextInt(100);
    if (roll < 20) {
      arrive();
    } else if (roll < 27) {
      leave();
    } else if (roll < 31) {
      changeNode();
    } else if (roll < 32) {
      world.restart();
    } else if (roll < 35) {
      world.pass(Duration.ofSeconds(random.nextInt(400))).decide();
    } else if (roll < 55) {
      pick(store.unheard.values().stream().filter(watch -> !watch.isEmpty()).toList())
          .ifPresent(watch -> world.hear(watch, 1 + random.nextInt(watch.size())));
      world.decide();
    } else if (roll < 62) {
      others.requestBinding();
      world.hear().sync();
    } else if (roll < 67) {
      pick(world.pending).ifPresent(command -> checked(() -> fail(command)));
    } else {
      for (int i = 0; i < 3; i++) {
        pick(world.pending).ifPresent(command -> checked(() -> world.carryOut(command)));
      }
    }
  }

  /** Others may overfill a node. Nothing that Berth writes may add to that. */
  private void checked(Runnable writes) {
    Map<String, Long> before = excesses();
    writes.run();
    // Such a pod counts beside its claim once that is detached, which is no grant.
    boolean outlivesItsVmi =
        editor.isPresent()
            && store.pods.keySet().stream()
                .map(world::fact)
                .anyMatch(
                    pod ->
                        pod.vmi() != null
                            && pod.scheduling().release() != null
                            && custom
                                .find(pod.vmi())
                                .filter(vmi -> !KubeVirtFacts.vmi(vmi).ended())
                                .isEmpty());
    // A tenant can orphan the old pods of a rollout, and so keep its surge, but no more.
    long surgeKept = editor.isPresent() && apps.isPresent() ? 1000 : 0;
    excesses()
        .forEach(
            (what, amount) ->
                assertThat(amount)
                    .as("excess over %s", what)
                    .isLessThanOrEqualTo(
                        Math.max(
                            surgeKept,
                            what.startsWith(Promises.RUNNING)
                                ? 0
                                : outlivesItsVmi ? amount : before.getOrDefault(what, 0L))));
    if (editor.isPresent()) {
      assertThat(Promises.brokenAmong(store.nodes.values(), store.pods.values())).isEmpty();
    }
    if (!withClaims) {
      assertThat(Promises.brokenAmong(store.nodes.values(), store.pods.values())).isEmpty();
    }
  }

  private Map<String, Long> excesses() {
    return withClaims
        ? Promises.excesses(store.nodes.values(), store.pods.values(), custom.objects.values())
        : Map.of();
  }

  private void arrive() {
    String name = "n" + names++;
    String tenant = pick(TENANTS).orElseThrow();
    String className = random.nextBoolean() ? "even" : "odd";
    List<String> own =
        custom.names(CLAIM).stream()
            .filter(
                each -> stored(each).ref().namespace().equals(tenant) && !stored(each).template())
            .toList();
    List<String> named =
        Stream.of(pick(own), pick(own))
            .limit(1 + random.nextInt(2))
            .flatMap(Optional::stream)
            .distinct()
            .toList();
    int gpus = named.stream().mapToInt(each -> stored(each).count()).sum();
    int kind = withClaims ? random.nextInt(10) : 0;
    if (withGangs && random.nextInt(3) == 0) {
      arriveInGang(name, tenant);
    } else if (random.nextInt(6) == 0) {
      if (random.nextBoolean()) {
        others.admitWorkload(name, tenant);
      } else {
        others.submitToKai(name, tenant);
      }
    } else if (kind < 3) {
      world.add(rules.next(tenant).apply(newPod(name).in(tenant)));
    } else if (kind < 6 || named.isEmpty()) {
      custom.put(claim(name, className, 1 + random.nextInt(2)).in(tenant).build());
    } else if (kind < 7) {
      world.add(pod(name).in(tenant).gpus(gpus).annotated(Names.CLAIMS, String.join(",", named)));
    } else if (kind < 8) {
      create(vmi(name, Custom.template(className, 1)).in(tenant), pod(name + "-pod").gpus(1));
    } else {
      custom.put(vm(name, String.join(",", named), "Always").in(tenant).build());
      create(vmi(name, String.join(",", named)).in(tenant), pod(name + "-pod").gpus(gpus));
    }
  }

  /** A whole gang, or one more pod of a gang that may be there. */
  private void arriveInGang(String name, String tenant) {
    int number = random.nextInt(6);
    int size = 2 + number % 2;
    Function<TestPod, TestPod> ruled =
        rules.next(tenant).andThen(lending.map(Lending::next).orElse(UnaryOperator.identity()));
    for (int i = 0; i < (random.nextBoolean() ? size : 1); i++) {
      TestPod pod = ruled.apply(pod(name + "-" + i).in(tenant).inGang(tenant + number, size));
      pod = number < 2 ? pod.fraction("0.4") : pod.gpus(1);
      world.add(number % 3 == 0 ? pod : pod.requiring("rack"));
    }
  }

  private void leave() {
    switch (random.nextInt(withClaims ? 7 : 3)) {
      case 0 ->
          pick(store.pods.keySet())
              .ifPresent(name -> store.edit(name, pod -> pod.getStatus().setPhase("Failed")));
      case 1 ->
          pick(store.pods.keySet())
              .ifPresent(
                  name ->
                      store.edit(
                          name, pod -> pod.getMetadata().setDeletionTimestamp(store.stamp())));
      case 2 -> pick(store.pods.keySet()).ifPresent(store::deletePod);
      case 3 -> pick(custom.names(CLAIM)).ifPresent(name -> custom.delete(CLAIM, name));
      case 4 ->
          pick(custom.names(VMI))
              .ifPresent(
                  name ->
                      custom.edit(VMI, name, vmi -> Custom.put(vmi, "Failed", "status", "phase")));
      case 5 -> pick(custom.names(VMI)).ifPresent(name -> custom.delete(VMI, name));
      default ->
          pick(custom.names(VMI))
              .filter(
                  name -> store.pods.containsKey(name + "-pod") && world.pin(name + "-pod") != null)
              .filter(name -> !KubeVirtFacts.vmi(custom.get(VMI, name)).ended())
              .ifPresent(this::bind);
    }
  }

  private void changeNode() {
    int i = random.nextInt(4);
    // With a tenant no node shrinks, so that any GPU given twice is a finding.
    int kind = random.nextInt(withClaims && editor.isEmpty() ? 6 : 3);
    removeDeadPods("node" + i);
    if (kind == 3 && store.nodes.containsKey("node" + i)) {
      store.deleteNode("node" + i);
    } else if (kind == 4) {
      // Berth cannot answer for decisions that it made before it could know.
      checked(world::settle);
      world.add(nodeNumber(i, random.nextInt(2))).hear();
    } else {
      TestNode node = nodeNumber(i, i + 2);
      world.add(kind == 0 ? node.cordoned() : kind == 5 ? node.notReadySince(world.now()) : node);
    }
  }

  /**
   * A kubelet that is back ends them. Until it has, Berth may have given their budget to others.
   */
  private void removeDeadPods(String node) {
    if (!store.nodes.containsKey(node) || !ClusterFacts.node(store.nodes.get(node)).ready()) {
      store.pods.keySet().stream()
          .map(world::fact)
          .filter(pod -> pod.terminating() && node.equals(pod.scheduling().countsOn()))
          .toList()
          .forEach(pod -> store.deletePod(pod.ref().name()));
      world.hear();
    }
  }

  private void fail(Command command) {
    if (command instanceof Command.Release release && random.nextBoolean()) {
      world.answer(command, new Outcome.Failed(release.attempt().id(), "refused"));
    } else if (command instanceof Command.Release release) {
      world.release(release.attempt());
      world.restart();
    } else if (command instanceof Command.RollBack undo) {
      world.answer(command, new Outcome.Failed(undo.attempt(), "refused"));
    } else if (command instanceof Command.Prepare prepare) {
      Attempt attempt = prepare.attempt();
      world.answer(
          command,
          new Outcome.NotReserved(attempt.id(), attempt.placement().groups().get(0), "timed out"));
    } else if (command instanceof Command.Reserve slot) {
      world.answer(
          command, new Outcome.NotReserved(slot.attempt(), slot.groups().get(0), "timed out"));
    } else if (command instanceof Command.Bind bind) {
      world.endBind(bind, false);
    } else if (command instanceof Command.WriteGang write) {
      if (random.nextBoolean()) {
        custom.write(write);
      }
      world.answer(command, new Outcome.GangWritten(write.gang(), null, "no answer"));
    } else if (command instanceof Command.WritePreemption write) {
      if (random.nextBoolean()) {
        custom.write(write);
      }
      world.answer(
          command, new Outcome.PreemptionWritten(write.name(), null, "no answer", false, Map.of()));
    } else if (command instanceof Command.EndVictims end) {
      end.pods().keySet().stream()
          .min(Comparator.comparing(Ref::name))
          .ifPresent(pod -> world.evict(pod, end.pods().get(pod)));
      if (random.nextBoolean()) {
        world.restart();
      } else {
        world.answer(command, new Outcome.VictimsEnded(end.preemption(), Set.of(), Map.of()));
      }
    } else if (command instanceof Command.WriteClaims write) {
      int landed = random.nextInt(write.writes().size() + 1);
      Outcome outcome = custom.write(write, landed, "refused");
      // With every write landed, the reply is lost along with the process.
      if (landed == write.writes().size()) {
        world.restart();
      } else {
        world.answer(command, outcome);
      }
    } else if (command instanceof Command.ForAutoscaling write) {
      world.answer(command, new Outcome.AutoscalingWritten(write, "refused"));
    } else if (command instanceof Command.CreateClaim || command instanceof Command.Evict) {
      world.pending.remove(command);
    }
  }

  private void checkAtRest() {
    Scheduler fresh = world.recount();
    // Rosters only repeat what is known, and deletions are asked for until a test's hand does them.
    Predicate<Command> repeated =
        command ->
            command instanceof Command.RosterChanged
                || command instanceof Command.Reserve
                || command instanceof Command.Evict
                || command instanceof Command.MatchResources
                || command instanceof Command.ReportIgnored
                || (command instanceof Command.Announce event && event.reason().equals("Unranked"));
    fresh.work(Integer.MAX_VALUE);
    List<Command> commands = fresh.drain();
    // A group whose reservation failed stays closed, which a new process cannot know.
    if (world.scheduler.ledger().nodes().stream()
        .flatMap(node -> node.devices().sharedGpus().stream())
        .noneMatch(SharedGpu::closed)) {
      // Nor can it know since when a node has been short, if no claim there records that.
      boolean anyShort =
          fresh.ledger().nodes().stream().anyMatch(node -> node.free(Resources.GPU) < 0);
      assertThat(commands)
          .as("a new process finds nothing to do or say")
          .allMatch(
              repeated
                  .or(this::onlyRewords)
                  .or(command -> anyShort && command instanceof Command.Publish));
      assertThat(sums(world.scheduler)).isEqualTo(sums(fresh));
      covered.add("recount");
    }
    assertThat(world.scheduler.summary().attemptsInFlight()).isZero();
    assertThat(world.brokenByPreemptions()).isEmpty();
    assertThat(
            Promises.scalingAmong(
                store.nodes.values(), store.pods.values(), custom.objects.values()))
        .isEmpty();
    assertThat(custom.names(CustomStore.PREEMPTION))
        .as("preemptions that have not ended")
        .isEmpty();
    assertThat(lending.isPresent() || world.victims.isEmpty())
        .as("nothing is evicted unless somebody opts in")
        .isTrue();
    covered.addAll(world.victims.values());
    world.logged(Command.Announce.class).forEach(event -> covered.add(event.reason()));
    // The checker takes a gated pod for a member by one label, which a tenant's other labels
    // override.
    assertThat(
            Promises.gangsAmong(store.nodes.values(), store.pods.values(), custom.objects.values()))
        .allMatch(finding -> editor.isPresent() && finding.contains("runs without"));
    custom
        .names(CustomStore.GANG)
        .forEach(
            name ->
                covered.add(GangJson.read(custom.get(CustomStore.GANG, name)).record().phase()));
    for (String name : store.pods.keySet()) {
      assertThat(world.condition(name) != null)
          .as("%s has a condition", name)
          .isEqualTo(world.fact(name).awaitsRelease());
    }
    for (String name : custom.names(CLAIM)) {
      ClaimFact claim = stored(name);
      assertThat(claim.status().phase().bound() || claim.terminating() || claim.waiting() != null)
          .as("%s says why it waits", name)
          .isTrue();
      covered.add(claim.status().phase().label());
    }
    covered.addAll(world.scheduler.summary().waitingByReason().keySet());
    world.log.forEach(command -> covered.add(command.getClass().getSimpleName()));
    world.logged(Command.Explain.class).stream()
        .flatMap(explain -> Stream.ofNullable(explain.condition()))
        .forEach(
            why ->
                Stream.of("rollout", "new slot", "successor", "ahead in the queue")
                    .filter(why.message()::contains)
                    .forEach(covered::add));
  }

  /** Pods that a tenant has made unlike may be found in each other's slots after a restart. */
  private boolean onlyRewords(Command command) {
    if (command instanceof Command.Explain explain) {
      return editor.isPresent()
          && !explain.newReason()
          && Reason.HOST_FAILED.isOf(explain.condition());
    }
    return editor.isPresent()
        && command instanceof Command.WriteGang write
        && write.base() != null
        && write.record() != null
        && Reason.HOST_FAILED.isOf(write.record().condition())
        && write.base().record().sets().equals(write.record().sets());
  }

  private void checkNothingLeaks() {
    List.copyOf(store.pods.keySet()).stream()
        .filter(name -> !world.fact(name).ref().namespace().equals(World.RESERVATIONS))
        .forEach(store::deletePod);
    editor.ifPresent(Tenant::deleteJobs);
    apps.ifPresent(AppControllers::deleteAll);
    Stream.of(VMI, CLAIM, OtherSchedulers.WORKLOAD, OtherSchedulers.REQUEST)
        .forEach(kind -> custom.names(kind).forEach(name -> custom.delete(kind, name)));
    pass(Duration.ofMinutes(2));
    pass(Duration.ofSeconds(2));
    assertThat(store.pods).isEmpty();
    assertThat(Promises.scalingAmong(store.nodes.values(), List.of(), List.of())).isEmpty();
    assertThat(custom.names(CLAIM)).isEmpty();
    assertThat(custom.names(CustomStore.GANG)).isEmpty();
    assertThat(world.scheduler.ledger().nodes())
        .allMatch(
            node ->
                node.used(Resources.PODS) + node.used(Resources.GPU) == 0
                    && node.devices().sharedGpus().isEmpty());
    assertThat(TENANTS)
        .allMatch(tenant -> world.scheduler.ledger().budgets().charged(tenant).isEmpty());
  }

  private static Map<String, Object> sums(Scheduler scheduler) {
    Map<String, Object> sums = new TreeMap<>(Map.of("classes", scheduler.summary().classes()));
    for (NodeState node : scheduler.ledger().nodes()) {
      List<String> groups =
          node.devices().sharedGpus().stream()
              .map(group -> group.id() + "=" + group.room(1000).stripTrailingZeros())
              .toList();
      sums.put(
          node.name(),
          List.of(
              node.used(Resources.GPU),
              node.used(Resources.CPU),
              node.used(Resources.PODS),
              groups));
    }
    TENANTS.forEach(tenant -> sums.put(tenant, scheduler.ledger().budgets().charged(tenant)));
    return sums;
  }

  private static TestNode nodeNumber(int i, int gpus) {
    return node("node" + i, gpus)
        .gpuMemory(8000L * (i + 1))
        .has("cpu", "8")
        .has("pods", "8")
        .labelled("kind", Integer.toString(i % 2))
        .inRack("a" + i / 2);
  }

  private TestPod newPod(String name) {
    TestPod pod = pod(name).limit("cpu", Integer.toString(random.nextInt(3)));
    return switch (random.nextInt(4)) {
      case 0 -> pod.gpus(1 + random.nextInt(2));
      case 1 -> pod.memory(1000 * (1 + random.nextInt(9)));
      case 2 -> pod.fraction("0." + (1 + random.nextInt(9))).devices(2);
      default -> pod.fraction("0." + (1 + random.nextInt(9)));
    };
  }

  private <T> Optional<T> pick(Collection<T> items) {
    return items.isEmpty()
        ? Optional.empty()
        : items.stream().skip(random.nextInt(items.size())).findFirst();
  }
}
