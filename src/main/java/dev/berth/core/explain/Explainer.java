package dev.berth.core.explain;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.commands.ScaleUpNote;
import dev.berth.core.gangs.Gang;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.gang.OwnerFact;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.pods.PodState;
import dev.berth.core.pods.Successors;
import dev.berth.core.report.Explanation;
import dev.berth.core.report.Overview;
import dev.berth.core.report.TenantView;
import dev.berth.core.report.Use;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds what waits behind a name, and explains it. */
final class Explainer {
  private static final int MAX_LISTED = 10;

  private final ClusterSnapshot snapshot;
  private final boolean whole;

  Explainer(ClusterSnapshot snapshot, boolean whole) {
    this.snapshot = snapshot;
    this.whole = whole;
  }

  Optional<Explanation> explain(String kind, Key key) {
    String subject = kind + " " + key;
    return switch (kind) {
      case Use.POD ->
          pods(pod -> pod.ref().key().equals(key)).findFirst().map(pod -> ofPod(subject, pod));
      case Use.CLAIM -> claim(key).map(claim -> ofClaim(subject, claim));
      case Use.GANG ->
          Optional.ofNullable(snapshot.scheduler.gangs().get(key))
              .map(gang -> ofGang(subject, gang));
      case "vm" -> ofVm(subject, key);
      default ->
          snapshot
              .all(OwnerFact.class)
              .filter(
                  owner ->
                      owner.self().kind().equalsIgnoreCase(kind)
                          && new Key(owner.namespace(), owner.self().name()).equals(key))
              .findFirst()
              .map(owner -> ofOwner(subject, owner).ignoring(owner.misplaced()))
              .or(() -> ofUnwatchedOwner(subject, kind, key));
    };
  }

  private Explanation ofOwner(String subject, OwnerFact owner) {
    Optional<Gang> gang =
        snapshot.scheduler.gangs().all().stream()
            .filter(each -> each.owner() != null && each.owner().uid().equals(owner.uid()))
            .min(
                Comparator.comparing((Gang each) -> each.waiting().isEmpty())
                    .thenComparing(Gang::key));
    if (gang.isPresent()) {
      return ofGang(subject + " (gang " + gang.get().key().name() + ")", gang.get());
    }
    List<PodState> own =
        pods(pod -> snapshot.scheduler.pods().owners().above(pod.fact()).contains(owner)).toList();
    return firstWaiting(subject, own)
        .orElse(
            Explanation.brief(
                    subject,
                    owner.ended() != null
                        ? owner.ended()
                        : own.isEmpty() ? "has no pods" : "has no pod that Berth holds back",
                    null)
                .ignoring(
                    own.stream()
                        .limit(MAX_LISTED)
                        .flatMap(pod -> snapshot.scheduler.ignored().of(pod.fact().uid()).stream())
                        .toList()));
  }

  /** One such as a ReplicaSet or a TrainJob is known by what names it as its controller. */
  private Optional<Explanation> ofUnwatchedOwner(String subject, String kind, Key key) {
    Predicate<Owner> named =
        owner -> owner.kind().equalsIgnoreCase(kind) && owner.name().equals(key.name());
    List<PodState> own =
        pods(pod ->
                pod.ref().namespace().equals(key.namespace())
                    && Stream.concat(
                            Stream.ofNullable(pod.fact().controller()),
                            snapshot.scheduler.pods().owners().above(pod.fact()).stream()
                                .flatMap(owner -> Stream.ofNullable(owner.controller())))
                        .anyMatch(named))
            .toList();
    return own.isEmpty()
        ? Optional.empty()
        : firstWaiting(subject, own)
            .or(
                () ->
                    Optional.of(
                        Explanation.brief(subject, "has no pod that Berth holds back", null)));
  }

  private Optional<Explanation> ofVm(String subject, Key key) {
    Optional<ClaimUse> use =
        Stream.concat(
                snapshot
                    .all(VmiFact.class)
                    .filter(vmi -> vmi.ref().key().equals(key))
                    .map(VmiFact::use),
                snapshot
                    .all(VmFact.class)
                    .filter(vm -> vm.ref().key().equals(key))
                    .map(VmFact::use))
            .findFirst();
    List<PodState> launchers =
        pods(pod ->
                pod.fact().vmi() != null
                    && pod.fact().vmi().key().equals(key)
                    && !pod.fact().finished())
            .toList();
    String state =
        launchers.isEmpty()
            ? "is stopped, and no claim of it waits"
            : stateOf(launchers.get(0).fact());
    return use.stream()
        .flatMap(claims -> claims.keys(key).stream())
        .flatMap(name -> claim(name).stream())
        .filter(claim -> claim.waiting() != null)
        .findFirst()
        .map(claim -> ofClaim(subject + " (claim " + claim.ref().name() + ")", claim))
        .or(
            () ->
                use.map(
                    any ->
                        firstWaiting(subject, launchers)
                            .orElse(Explanation.brief(subject, state, null))));
  }

  private Optional<Explanation> firstWaiting(String subject, List<PodState> pods) {
    return pods.stream()
        .filter(pod -> pod.fact().awaitsRelease() || stored(pod) != null)
        .findFirst()
        .map(pod -> ofPod(subject + " (" + pod.ref().phrase() + ")", pod));
  }

  private Explanation ofPod(String subject, PodState pod) {
    return standing(subject, pod).ignoring(snapshot.scheduler.ignored().of(pod.fact().uid()));
  }

  private Explanation standing(String subject, PodState pod) {
    PodFact fact = pod.fact();
    if (!fact.awaitsRelease()) {
      Inventory inventory = new Inventory(snapshot);
      Explanation brief =
          Explanation.brief(subject, stateOf(fact), fact.refusal() == null ? null : stored(pod));
      return !whole
          ? brief
          : brief.in(
              inventory.tierOfEntry(fact.uid()),
              inventory.evictions().stream()
                  .filter(each -> new Key(each.namespace(), each.name()).equals(fact.ref().key()))
                  .toList());
    }
    Gang gang = snapshot.scheduler.gangs().of(pod);
    if (gang != null) {
      return waits(
          subject,
          fact.ref(),
          stored(pod),
          Use.GANG,
          gang.holder(),
          advisor -> advisor.forGang(gang));
    }
    boolean hasClaims = snapshot.scheduler.claims().hasClaims(fact);
    Function<Advisor, Advice> advise =
        advisor ->
            hasClaims
                ? Advice.NONE
                : Optional.of(advisor.forRollout(pod))
                    .filter(advice -> !advice.changes().isEmpty())
                    .orElseGet(() -> advisor.forPod(fact));
    return waits(subject, fact.ref(), stored(pod), Use.POD, fact.holder(), advise);
  }

  private Explanation ofGang(String subject, Gang gang) {
    GangRecord record = gang.storedRecord();
    return gang.waiting().stream()
        .findFirst()
        .map(pod -> ofPod(subject, pod))
        .orElseGet(
            () -> {
              if (record == null || !record.sets().isEmpty()) {
                return Explanation.brief(
                    subject,
                    record == null
                        ? "has no pod that waits"
                        : "has its slots in " + record.domain(),
                    record == null ? null : record.condition());
              }
              return whole || record.condition() == null
                  ? Explanation.brief(subject, "waits", record.condition())
                  : Explanation.forTenant(
                      subject,
                      record.condition(),
                      TenantViews.stored(snapshot, gang.key().namespace())
                          .flatMap(view -> view.waiter(Use.GANG, gang.key().name())));
            });
  }

  private Explanation ofClaim(String subject, ClaimFact claim) {
    String node = claim.status().boundTo();
    return node != null
        ? Explanation.brief(subject, "is held on node " + node, claim.waiting())
        : waits(
            subject,
            claim.ref(),
            claim.waiting(),
            Use.CLAIM,
            new Holder(claim.ref(), 0, claim.created(), RunPolicy.FIXED),
            advisor -> advisor.forClaim(claim));
  }

  private Explanation waits(
      String subject,
      Ref ref,
      @Nullable WaitingCondition stored,
      String kind,
      Holder waiter,
      Function<Advisor, Advice> advise) {
    Key inQueue = waiter.ref().key();
    if (!whole && stored != null) {
      Optional<TenantView> quota = TenantViews.stored(snapshot, ref.namespace());
      return Explanation.forTenant(
          subject,
          stored,
          quota.flatMap(
              view ->
                  view.waiter(kind, inQueue.name()).or(() -> view.waiter(Use.POD, ref.name()))));
    }
    // Only the leader knows what it keeps for successors.
    if (!whole || (stored != null && Successors.explains(ScaleUpNote.without(stored)))) {
      return Explanation.brief(
          subject, stored == null ? "waits, and Berth has yet to say why" : "waits", stored);
    }
    DryRun dryRun = new DryRun(snapshot, Duration.ZERO);
    Optional<String> node = dryRun.node(ref);
    if (node.isPresent()) {
      String where = node.get().isEmpty() ? "" : " to node " + node.get();
      return Explanation.brief(
          subject,
          "can go" + where + " now; if it stays, Berth is down or its writes fail",
          stored);
    }
    WaitingCondition condition = requireNonNullElse(dryRun.condition(ref), WaitingList.UNDECIDED);
    Inventory inventory = new Inventory(snapshot);
    List<WaitingList.Entry> queue = new WaitingList(snapshot).all();
    Optional<WaitingList.Entry> own =
        queue.stream()
            .filter(
                entry ->
                    entry.holder().uid().equals(waiter.uid())
                        || entry.holder().uid().equals(ref.uid()))
            .findFirst();
    List<Overview.Wait> ahead =
        own
            .map(new Rivals(snapshot.scheduler.planners().cluster(), queue)::ahead)
            .orElse(List.of())
            .stream()
            .map(WaitingList.Entry::row)
            .toList();
    Advisor advisor =
        new Advisor(
            snapshot.scheduler, inventory, queue.subList(0, own.map(queue::indexOf).orElse(0)));
    Advice advice =
        advisor
            .forReason(
                ScaleUpNote.without(condition),
                kind.equals(Use.CLAIM) ? claim(inQueue).orElse(null) : null,
                dryRun.keepingBudgetsFrom(waiter))
            .orElseGet(() -> advise.apply(advisor));
    return new Explanation(
        subject,
        "waits",
        condition.reason(),
        condition.message(),
        advice.holders().stream()
            .sorted(Comparator.comparingLong((Use use) -> -use.milli()).thenComparing(Use.BY_NAME))
            .limit(MAX_LISTED)
            .toList(),
        ahead.size(),
        ahead.stream().limit(MAX_LISTED).toList(),
        remedies(condition, advice),
        List.of(),
        dryRun.tier(waiter.uid()).label(),
        dryRun.evictions(record -> record.waiter().equals(waiter.ref())),
        new StartTimes(snapshot, queue).of(waiter),
        List.of());
  }

  /** A new node is the first way out, where one has been asked for. */
  private static List<String> remedies(WaitingCondition condition, Advice advice) {
    if (ScaleUpNote.without(condition).reason().equals(condition.reason())) {
      return advice.changes();
    }
    return Stream.concat(
            Reason.remedyFor(condition).stream(),
            Stream.of(advice.changes())
                .filter(all -> !all.isEmpty())
                .map(all -> "or " + String.join(", and ", all)))
        .toList();
  }

  private static String stateOf(PodFact pod) {
    Scheduling scheduling = pod.scheduling();
    if (pod.finished() || pod.terminating()) {
      return pod.finished() ? "has finished" : "is being deleted";
    }
    if (scheduling.node() != null) {
      return "is on node " + scheduling.node();
    }
    return scheduling.pin() != null
        ? "has been released to node " + scheduling.pin() + ", and is the scheduler's to bind"
        : "is not held back by Berth";
  }

  private @Nullable WaitingCondition stored(PodState pod) {
    return snapshot.scheduler.conditions().shown(pod.fact().uid());
  }

  private Optional<ClaimFact> claim(Key key) {
    return snapshot.all(ClaimFact.class).filter(claim -> claim.ref().key().equals(key)).findFirst();
  }

  private Stream<PodState> pods(Predicate<PodState> which) {
    return snapshot.scheduler.pods().all().filter(which).sorted(PodState.OLDEST_FIRST);
  }
}
