package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Outcome;
import dev.berth.core.filter.Cluster;
import dev.berth.core.model.Change;
import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Sums;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.NodeRules;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodRules;
import dev.berth.core.planning.Candidate;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.pods.Pods;
import dev.berth.core.queue.SchedulingQueue;
import dev.berth.core.queue.Timers;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Works out which claims and users each change concerns, and queues their work. */
public final class ClaimLifecycle {
  private final Cluster cluster;
  private final Pods pods;
  private final Timers timers;
  private final ClaimCache cache;
  private final ClaimUsers users;
  private final NodeLosses losses;
  private final ClaimWrites writes;
  private final NodeRejections rejections;
  private final ClaimPlanners planners;
  private final ClaimReconciler reconciler;
  private final Attachments attachments;
  private final ClaimPods claimPods;
  private final Set<Claim> changedClaims = new LinkedHashSet<>();
  private final Set<String> changedSums = new LinkedHashSet<>();
  private final Set<String> changedNodes = new LinkedHashSet<>();
  private final Set<String> changedVms = new LinkedHashSet<>();
  private boolean allChanged;
  private long revision;

  public ClaimLifecycle(
      SchedulerConfig config,
      Cluster cluster,
      Pods pods,
      SchedulingQueue queue,
      Timers timers,
      Outbox outbox) {
    this.cluster = cluster;
    this.pods = pods;
    this.timers = timers;
    cache = new ClaimCache(cluster.ledger(), cluster.classes());
    users = new ClaimUsers(cache);
    losses = new NodeLosses(cluster, cache, config.lossGrace(), timers::now);
    writes = new ClaimWrites(cache, timers, outbox, changedClaims::add);
    rejections = new NodeRejections(config.avoidRefused(), cluster, cache, users, timers, outbox);
    planners =
        new ClaimPlanners(
            cluster,
            cache.coverage(),
            users,
            new ClaimNodePicker(cluster, losses),
            pods.prepaid(),
            pods.successors());
    ClaimMoves moves =
        new ClaimMoves(cache, users, planners, writes, losses, queue, outbox, changedClaims::add);
    reconciler =
        new ClaimReconciler(
            cache,
            users,
            planners,
            writes,
            losses,
            rejections,
            moves,
            queue,
            outbox,
            changedClaims::add);
    attachments = new Attachments(cache, users, writes, rejections, outbox);
    ClaimRefusals refusals = new ClaimRefusals(cluster, users, writes, losses, rejections, outbox);
    claimPods =
        new ClaimPods(
            users, planners, writes, attachments, refusals, queue, pods.attempts(), outbox);
    pods.addOwner(users);
    cluster
        .ledger()
        .onChange(
            node -> {
              // A claim's pod may be planned in a simulation, which would then have it planned
              // again.
              if (!cluster.changes().simulating()) {
                changedSums.add(node);
              }
            });
  }

  public ClaimCache cache() {
    return cache;
  }

  /** Whether a pod runs on claims. */
  public boolean hasClaims(PodFact pod) {
    return users.hasClaims(pod);
  }

  public boolean goesFirst(PodFact pod) {
    return claimPods.goesFirst(pod);
  }

  public Candidate candidate(ClaimFact claim) {
    return planners.forClaim(requireNonNull(cache.get(claim.uid())));
  }

  /**
   * Tells a listener of each claim whose use or phase changes, and of the pods that name it. It
   * must only take note.
   */
  public void onChange(Consumer<Holder> listener) {
    cache.onChange(
        claim -> {
          listener.accept(claim.holder());
          users
              .naming(claim.ref().key())
              .forEach(
                  user -> user.pods.values().forEach(pod -> listener.accept(pod.fact().holder())));
        });
  }

  /** What a claim asks for, if it waits for its own sake. */
  public Optional<Demand> ordered(Claim claim) {
    return claim.isPending() ? demand(claim.fact()) : Optional.empty();
  }

  /** What those claims of a pod ask for that are not charged yet. */
  public List<Demand> ordered(PodFact pod) {
    ClaimUser user = users.get(pod.user());
    return user == null
        ? List.of()
        : users.attachedTo(user).stream()
            .filter(claim -> !claim.status().phase().charged())
            .flatMap(claim -> demand(claim.fact()).stream())
            .toList();
  }

  /** Nothing if its class does not exist. */
  public Optional<Demand> demand(ClaimFact claim) {
    return Optional.ofNullable(cluster.classes().spec(claim.className()))
        .map(
            gpuClass ->
                new Demand(
                    Resources.of(gpuClass.resource(), claim.count()),
                    null,
                    gpuClass.name(),
                    NodeRules.NONE,
                    PodRules.NONE,
                    List.of(),
                    List.of()));
  }

  public ClaimScaleUps scaleUps() {
    return new ClaimScaleUps(cluster, cache, users, losses);
  }

  public NodeLosses losses() {
    return losses;
  }

  public ClaimWrites writes() {
    return writes;
  }

  /** Grows whenever the state of a claim, or of a loss, may have changed. */
  public long revision() {
    return revision;
  }

  public void apply(Change change, ClaimFact fact) {
    Claim known = cache.get(fact.uid());
    if (!change.gone()) {
      writes.store(fact);
    } else if (known != null) {
      writes.remove(known);
    }
  }

  public void apply(Change change, VmiFact vmi) {
    List.copyOf(users.setVmi(vmi.ref(), change.gone() ? null : vmi).pods.values())
        .forEach(pods::reconcile);
  }

  public void apply(Change change, VmisKnown marker) {
    users.setVmisKnown(!change.gone());
    allChanged = true;
  }

  public void apply(Change change, VmFact vm) {
    changedClaims.addAll(users.existing(users.setVm(vm.uid(), change.gone() ? null : vm)));
    changedVms.add(vm.uid());
  }

  /** Returns whether there is such a claim. */
  public boolean retry(Key key) {
    Claim claim = cache.get(key);
    if (claim != null) {
      changedClaims.add(claim);
    }
    return claim != null;
  }

  public void notCreated(Outcome.ClaimNotCreated outcome) {
    attachments.notCreated(outcome.claim(), outcome.cause());
  }

  public void nodeChanged(String node, boolean healthChanged) {
    changedNodes.add(node);
    if (healthChanged) {
      changedClaims.addAll(rejections.forgive(node));
    }
  }

  /** For a change to a class, which may concern any claim. */
  public void allChanged() {
    allChanged = true;
  }

  /** Keeps the sums true, and does none of the work. */
  public void follow() {
    if (allChanged) {
      allChanged = false;
      cache.all().forEach(cache::account);
    }
    Stream.of(changedClaims, changedSums, changedNodes, changedVms).forEach(Set::clear);
    users.takeChanged();
    writes.forgetUnexplained();
  }

  /** Queues the work that the changes since the last call have made due. */
  public void queueWork() {
    if (allChanged) {
      allChanged = false;
      cache.all().forEach(cache::account);
      changedClaims.addAll(cache.all());
      cluster.nodes().forEach(node -> changedSums.add(node.name()));
    }
    Sums.take(changedVms).forEach(rejections::reviewVm);
    Sums.take(changedSums).forEach(this::reviewLoss);
    for (String node : Sums.take(changedNodes)) {
      changedClaims.addAll(cache.near(node));
      revision++;
    }
    Set<Claim> dueClaims = new LinkedHashSet<>();
    Set<ClaimUser> dueUsers = new LinkedHashSet<>();
    for (Claim claim : Sums.take(changedClaims)) {
      dueClaims.add(claim);
      dueUsers.addAll(users.naming(claim.ref().key()));
      revision++;
    }
    for (ClaimUser user : users.takeChanged()) {
      dueUsers.add(user);
      dueClaims.addAll(cache.usedBy(user.ref.uid()));
      dueClaims.addAll(cache.templatesOf(user.ref.uid()));
      // Another user may have been standing back for this one.
      user.keys.forEach(key -> dueUsers.addAll(users.naming(key)));
      cache.usedBy(user.ref.uid()).forEach(claim -> dueClaims.addAll(neighboursOnShortNode(claim)));
    }
    dueClaims.forEach(reconciler::enqueue);
    dueUsers.forEach(claimPods::enqueue);
  }

  /** Whether a user has started decides which claims give way on a short node. */
  private List<Claim> neighboursOnShortNode(Claim claim) {
    String node = claim.status().boundTo();
    return node != null && losses.shortSince(claim) != null ? cache.near(node) : List.of();
  }

  private void reviewLoss(String node) {

    if (losses.review(node)) {
      changedNodes.add(node);
      timers.at("loss/" + node, losses.nextDeadline(node), () -> changedSums.add(node));
    }
  }
}
