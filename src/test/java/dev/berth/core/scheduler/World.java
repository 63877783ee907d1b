package dev.berth.core.scheduler;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.KaiNames;
import dev.berth.api.KueueNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.commands.Attempt;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.model.Change;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.cluster.HistogramFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.pods.ReleaseMarks;
import dev.berth.core.sharing.Reserved;
import dev.berth.core.sharing.Roster;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSharing;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.scaling.PlaceholderPods;
import dev.berth.testing.Dra;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodCondition;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * A placer in a pretend cluster. A test decides when placement hears of changes and when each of
 * its commands is carried out, so any interleaving can be played.
 */
final class World {
  static final String RESERVATIONS = "kai-resource-reservation";

  private Instant now = Instant.parse("2030-01-01T00:00:00Z");
  private final Settings settings;

  /** The number of the latest shared GPU. */
  int groupIds;

  private final Map<String, Roster> rosters = new TreeMap<>();
  private final Set<String> opened = new HashSet<>();

  final Store store = new Store(() -> now);

  /** Commands that have not been carried out yet. */
  final List<Command> pending = new ArrayList<>();

  /** Every command ever given. */
  final List<Command> log = new ArrayList<>();

  /** The pods that were evicted for a waiter, in order, each with its cause. */
  final Map<String, String> victims = new LinkedHashMap<>();

  final Set<String> silentNodes = new HashSet<>();

  /** What another admission webhook does to each release. */
  Consumer<Pod> webhook = pod -> {};

  Scheduler scheduler;

  private static final Settings DEFAULTS = Settings.load(null, List.of(TestNode.LEVELS));

  World(String... assignments) {
    settings = assignments.length == 0 ? DEFAULTS : Settings.load(null, List.of(assignments));
    store.promises.expectMinRunTime(settings.fairness().minRunTime());
    scheduler = newScheduler();
  }

  World add(TestNode... nodes) {
    Stream.of(nodes).forEach(node -> store.put(node.build()));
    return this;
  }

  World add(TestPod... pods) {
    Stream.of(pods).forEach(pod -> store.admit(pod.build()));
    return this;
  }

  /** Runs until nothing is left to do at this time. */
  World settle() {
    for (int round = 0; round < 1000; round++) {
      hear();
      boolean progress = sync();
      for (Command command : List.copyOf(pending)) {
        progress |= carryOut(command);
      }
      if (!progress) {
        return this;
      }
    }
    throw new AssertionError(
        "placement never comes to rest; last commands: "
            + log.subList(log.size() - 10, log.size()));
  }

  World pass(Duration time) {
    now = now.plus(time);
    return this;
  }

  Instant now() {
    return now;
  }

  /** Lets placement catch up with the cluster and decide, with no command carried out. */
  World hear() {
    store.unheard.values().forEach(watch -> hear(watch, watch.size()));
    return decide();
  }

  void hear(Queue<Change> watch, int count) {
    for (int i = 0; i < count; i++) {
      scheduler.apply(watch.remove());
    }
  }

  World decide() {
    assertThat(scheduler.work(100_000)).as("work left after 100,000 steps").isFalse();
    for (Command command : scheduler.drain()) {
      log.add(command);
      if (command instanceof Command.RosterChanged changed) {
        rosters.put(changed.roster().group(), changed.roster());
      } else if (command instanceof Command.Retract retract) {
        pending.removeIf(other -> retract.subject().equals(statusOf(other)));
      } else if (!(command instanceof Command.Announce
          || command instanceof Command.ReportIgnored
          || command instanceof Command.MatchResources)) {
        pending.removeIf(
            other -> statusOf(command) != null && statusOf(command).equals(statusOf(other)));
        pending.add(command);
      }
    }
    return this;
  }

  /** Loses all that is in memory, as {@code kill -9} does. */
  World restart() {
    pending.clear();
    rosters.clear();
    opened.clear();
    store.unheard.clear();
    scheduler = newScheduler();
    store.list().forEach(scheduler::apply);
    return decide();
  }

  /** A placer that has seen only the cluster as it is now. */
  Scheduler recount() {
    Scheduler fresh = newScheduler();
    store.list().forEach(fresh::apply);
    fresh.devices().catchUp();
    return fresh;
  }

  /** The cluster as {@code status} and {@code why} would read it now. */
  ClusterSnapshot snapshot() {
    return new ClusterSnapshot(
        store.list().stream().map(Change::fact).toList(), settings.rules(), settings::policy, now);
  }

  <C extends Command> C next(Class<C> type) {
    return pending.stream()
        .filter(type::isInstance)
        .map(type::cast)
        .findFirst()
        .orElseThrow(() -> new AssertionError("no " + type.getSimpleName() + " among " + pending));
  }

  <C extends Command> List<C> logged(Class<C> type) {
    return log.stream().filter(type::isInstance).map(type::cast).toList();
  }

  /** Ends a command with an outcome, and no effect on the cluster. */
  World answer(Command command, Outcome outcome) {
    pending.remove(command);
    scheduler.apply(outcome);
    return decide();
  }

  /** Does what the verticles would. Returns false if the command has to wait. */
  boolean carryOut(Command command) {
    if (!pending.contains(command)) {
      return false;
    }
    if (command instanceof Command.Prepare prepare) {
      Attempt attempt = prepare.attempt();
      return reserve(
          command,
          attempt.id(),
          attempt.placement().node(),
          attempt.placement().groups(),
          prepare.dra() != null);
    }
    if (command instanceof Command.Reserve slot) {
      return reserve(command, slot.attempt(), slot.node(), slot.groups(), slot.dra() != null);
    }
    if (command instanceof Command.Release release) {
      answer(command, release(release.attempt()));
    } else if (command instanceof Command.RollBack undo) {
      edit(
          undo.pod().ref(),
          pod -> pod.getMetadata().getLabels().keySet().removeIf(PodSharing::isGroupLabel));
      answer(command, new Outcome.RolledBack(undo.attempt()));
    } else if (command instanceof Command.AssignDomain seat) {
      edit(
          seat.pod().ref(),
          pod -> {
            pod.getSpec()
                .getSchedulingGates()
                .removeIf(gate -> gate.getName().equals(KueueNames.GATE));
            pod.getSpec().getNodeSelector().putAll(seat.selector());
          });
      answer(
          command,
          new Outcome.DomainAssigned(
              seat.pod().uid(),
              store.find(seat.pod().ref()).isPresent() ? seat.selector() : null,
              null));
    } else if (command instanceof Command.Bind bind) {
      endBind(bind, bind.pod() != null && store.find(bind.pod().ref()).isPresent());
    } else if (command instanceof Command.WriteGang write) {
      answer(command, store.custom.write(write));
    } else if (command instanceof Command.WritePreemption write) {
      answer(command, store.custom.write(write));
    } else if (command instanceof Command.EndVictims end) {
      end.pods().keySet().stream()
          .sorted(Comparator.comparing(Ref::name))
          .forEach(pod -> evict(pod, end.pods().get(pod)));
      answer(
          command,
          new Outcome.VictimsEnded(
              end.preemption(),
              end.pods().keySet().stream().map(Ref::uid).collect(Collectors.toSet()),
              Map.of()));
    } else if (command instanceof Command.ForAutoscaling write) {
      // The writes to one object go in order.
      if (pending.stream()
          .takeWhile(other -> !other.equals(write))
          .anyMatch(
              other ->
                  other instanceof Command.ForAutoscaling earlier
                      && earlier.name().equals(write.name()))) {
        return false;
      }
      new ScalingWrites(store, settings).carryOut(write, now);
      answer(command, new Outcome.AutoscalingWritten(write, null));
    } else if (command instanceof Command.StoreHistogram learnt) {
      pending.remove(command);
      store.put(new HistogramFact("mix", learnt.histogram()));
    } else if (command instanceof Command.RestoreMarks restore) {
      pending.remove(command);
      edit(
          restore.pod().ref(),
          pod -> {
            mark(pod, restore.pod());
            webhook.accept(pod);
          });
    } else if (command instanceof Command.StoreHold hold) {
      pending.remove(command);
      edit(
          hold.pod(),
          pod -> pod.getMetadata().getAnnotations().compute(Names.HOLD, (key, old) -> hold.node()));
    } else if (command instanceof Command.WriteClaims write) {
      answer(command, store.custom.write(write, write.writes().size(), null));
    } else {
      pending.remove(command);
      if (command instanceof Command.Explain explain
          && explain.subject().kind() == ObjectKind.POD) {
        edit(explain.subject(), pod -> setWaiting(pod, explain.condition()));
      } else {
        store.custom.carryOut(command);
      }
    }
    return true;
  }

  /** Deletes what each group's lane would. Returns whether there was any. */
  boolean sync() {
    List<Pod> doomed =
        rosters.values().stream()
            .flatMap(
                roster ->
                    Stream.concat(
                        roster.spareReservations().stream(), roster.strandedSharers().stream()))
            .distinct()
            .flatMap(pod -> store.find(pod).stream())
            .toList();
    doomed.forEach(pod -> store.deletePod(pod.getMetadata().getName()));
    List<String> empty =
        rosters.values().stream().filter(Roster::isEmpty).map(Roster::group).toList();
    empty.forEach(this::retire);
    return !doomed.isEmpty() || !empty.isEmpty();
  }

  PodFact fact(String pod) {
    return PodFacts.of(store.pods.get(pod));
  }

  /** The node that a pod was released to, or null. */
  String pin(String pod) {
    return fact(pod).scheduling().pin();
  }

  WaitingCondition condition(String pod) {
    return PodFacts.seen(store.pods.get(pod)).waiting();
  }

  List<String> reservations() {
    return store.pods.values().stream()
        .filter(pod -> pod.getMetadata().getNamespace().equals(RESERVATIONS))
        .filter(pod -> PlaceholderPods.marks(pod) == null)
        .map(pod -> pod.getMetadata().getName())
        .toList();
  }

  List<Pod> placeholders() {
    return store.pods.values().stream()
        .filter(
            pod ->
                pod.getMetadata().getNamespace().equals(RESERVATIONS)
                    && PlaceholderPods.marks(pod) != null)
        .toList();
  }

  /** Writes a release, as a patch that lands does. */
  Outcome release(Attempt attempt) {
    if (store
        .find(attempt.pod().ref())
        .filter(pod -> PodFacts.of(pod).stillAsksAs(attempt.pod()))
        .isEmpty()) {
      return new Outcome.Outdated(attempt.id());
    }
    edit(
        attempt.pod().ref(),
        pod -> {
          pod.getSpec().getSchedulingGates().removeIf(gate -> gate.getName().equals(Names.GATE));

          mark(pod, ReleaseMarks.decided(attempt.pod(), attempt));
          webhook.accept(pod);
        });
    return new Outcome.Released(attempt.id());
  }

  /** Marks a victim and deletes it, with 30 seconds of grace. */
  void evict(Ref victim, Cause cause) {
    edit(
        victim,
        pod -> {
          victims.put(victim.name(), cause.label());
          pod.getStatus()
              .getConditions()
              .add(
                  new PodCondition(
                      null,
                      now.toString(),
                      "berth: " + cause.message(),
                      null,
                      cause == Cause.MOVE ? "EvictionByEvictionAPI" : "PreemptionByScheduler",
                      "True",
                      "DisruptionTarget"));
          pod.getMetadata().setDeletionTimestamp(now.plusSeconds(30).toString());
        });
  }

  /** What has been broken of the promises about evictions and GPU-hours. */
  List<String> brokenByPreemptions() {
    return store.promises.broken(
        logged(Command.Announce.class).stream()
            .filter(event -> event.reason().equals(Command.Announce.ABANDONED))
            .collect(
                Collectors.toMap(
                    event -> event.subject().uid(), Command.Announce::message, String::concat)));
  }

  /** Ends a try at a BindRequest. A success binds its pod, as the binding verticle would. */
  void endBind(Command.Bind bind, boolean success) {
    BindFact request = bind.request();
    BindFact.Progress after = request.after(bind.progress(), success);
    if (success) {
      edit(bind.pod().ref(), pod -> pod.getSpec().setNodeName(request.node()));
    }
    store.custom.edit(
        request.ref(),
        stored ->
            stored.setAdditionalProperty(
                "status", Map.of("phase", after.phase(), "failedAttempts", after.failures())));
    answer(bind, new Outcome.BindEnded(request.uid(), after));
  }

  private static void mark(Pod pod, PodFact decided) {
    JsonObject marks =
        ReleaseJson.metadata(
            decided.scheduling().release(), decided.sharing().groups(), decided.membership());
    marks
        .getJsonObject("annotations")
        .forEach(
            each ->
                pod.getMetadata()
                    .getAnnotations()
                    .compute(each.getKey(), (key, old) -> (String) each.getValue()));
    marks
        .getJsonObject("labels", new JsonObject())
        .forEach(
            each -> pod.getMetadata().getLabels().put(each.getKey(), (String) each.getValue()));
  }

  private void retire(String group) {
    rosters.remove(group);
    reservations().stream()
        .filter(name -> fact(name).sharing().groups().contains(group))
        .forEach(store::deletePod);
    scheduler.apply(new Outcome.GroupRetired(group));
  }

  private boolean reserve(
      Command command, long attempt, String node, List<String> groups, boolean dra) {
    boolean ready = true;
    boolean progress = false;
    for (String group : groups) {
      Roster roster = rosters.getOrDefault(group, Roster.empty(group));
      Reserved state =
          roster.attempts().contains(attempt)
              ? Reserved.of(roster, node)
              : new Reserved.Never("cancelled");
      if (state instanceof Reserved.Never never) {
        answer(command, new Outcome.NotReserved(attempt, group, never.cause()));
        return true;
      }
      if (state instanceof Reserved.Absent && opened.add(group)) {
        String name = SharingNames.reservationPod(node, group);
        TestPod reservation =
            (dra ? Dra.naming(name, name).annotated(Names.NODE, node) : pod(name).on(node).gpus(1))
                .in(RESERVATIONS)
                .labelled(KaiNames.GROUP, group);
        store.create(
            (silentNodes.contains(node)
                    ? reservation
                    : reservation.annotated(KaiNames.GPU_ID, "GPU-" + group))
                .build());
        progress = true;
      }
      ready &= state instanceof Reserved.Yes;
    }
    if (ready) {
      answer(command, new Outcome.Prepared(attempt));
    }
    return ready || progress;
  }

  private void edit(Ref pod, Consumer<Pod> change) {
    store.find(pod).ifPresent(found -> store.edit(pod.name(), change));
  }

  /** The object whose status a command writes, of which only the latest is kept. */
  private static Ref statusOf(Command command) {
    if (command instanceof Command.Explain explain) {
      return explain.subject();
    }
    return command instanceof Command.Publish publish ? publish.subject() : null;
  }

  private static void setWaiting(Pod pod, WaitingCondition condition) {
    List<PodCondition> conditions = pod.getStatus().getConditions();
    conditions.removeIf(each -> each.getType().equals(Names.WAITING));
    if (condition != null) {
      conditions.add(
          new PodCondition(
              null, null, condition.message(), null, condition.reason(), "True", Names.WAITING));
    }
  }

  private Scheduler newScheduler() {
    return new Scheduler(settings.rules(), settings.policy(), () -> now, () -> "g" + ++groupIds);
  }
}
