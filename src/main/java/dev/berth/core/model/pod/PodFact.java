package dev.berth.core.model.pod;

import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Holder;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.RunPolicy;
import dev.berth.core.model.Share;
import dev.berth.core.model.device.DeviceDemand;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A pod.
 *
 * @param ending why a finished pod ended, if its status says
 * @param deletionDue when its grace period ends, once it is being deleted
 * @param use the claims that it names itself
 * @param vmi the VMI that it is a launcher of
 * @param podGroup the name of its KAI PodGroup
 * @param quotaScopes the ResourceQuota scopes that it is in, if it is in a gang
 */
public record PodFact(
    Ref ref,
    Instant created,
    int priority,
    Map<String, String> labels,
    @Nullable Owner controller,
    Phase phase,
    String ending,
    @Nullable Instant deletionDue,
    Scheduling scheduling,
    Demand demand,
    Sharing sharing,
    ClaimUse use,
    @Nullable Ref vmi,
    @Nullable KueueMarks kueue,
    @Nullable String podGroup,
    @Nullable GangMarks gang,
    Map<String, String> quotaScopes) {
  /** Orders pods by age, and always in the same way. */
  public static final Comparator<PodFact> OLDEST_FIRST =
      Comparator.comparing(PodFact::created)
          .thenComparing(pod -> pod.ref().key())
          .thenComparing(PodFact::uid);

  /** The same pod as a stand-in for another waiter, with that one's id, priority and demand. */
  public PodFact as(Holder other, Demand asked) {
    return copy(other, asked, labels, controller);
  }

  /** The same pod with another demand. */
  public PodFact demanding(Demand other) {
    return other.equals(demand)
        ? this
        : new PodFact(
            ref,
            created,
            priority,
            labels,
            controller,
            phase,
            ending,
            deletionDue,
            scheduling,
            other,
            sharing,
            use,
            vmi,
            kueue,
            podGroup,
            gang,
            quotaScopes);
  }

  public PodFact labelled(Map<String, String> other) {
    return copy(holder(), demand, other, controller);
  }

  /**
   * A pod of the same tenant that fits wherever this one does, with no owner, labels or other
   * needs.
   */
  public PodFact devicesOnly() {
    return copy(holder(), demand.devicesOnly(), Map.of(), null);
  }

  private PodFact copy(
      Holder id, Demand asked, Map<String, String> withLabels, @Nullable Owner owner) {
    return new PodFact(
        new Ref(ref.kind(), id.uid(), ref.key()),
        id.created(),
        id.priority(),
        withLabels,
        owner,
        phase,
        ending,
        deletionDue,
        scheduling.with(scheduling.release(), id.policy()),
        asked,
        sharing,
        use,
        vmi,
        kueue,
        podGroup,
        gang,
        quotaScopes);
  }

  /**
   * The same pod, with what Berth decided about it in place of what its labels and annotations say.
   */
  public PodFact released(
      Scheduling.Release release, List<String> groups, @Nullable Share share, Membership member) {
    return new PodFact(
        ref,
        created,
        priority,
        labels,
        controller,
        phase,
        ending,
        deletionDue,
        scheduling.with(release, scheduling.policy()),
        demand.sharing(share),
        sharing.in(groups),
        member.use(),
        member.vmi(),
        kueue,
        podGroup,
        member.gang(),
        quotaScopes);
  }

  public Membership membership() {
    return new Membership(use, vmi, gang);
  }

  /** A gated pod of which only the demand is known. */
  public static PodFact asking(String uid, Demand demand) {
    return new PodFact(
        new Ref(ObjectKind.POD, uid, new Key("", uid)),
        Instant.EPOCH,
        0,
        Map.of(),
        null,
        Phase.PENDING,
        "",
        null,
        new Scheduling(
            Scheduling.DEFAULT_SCHEDULER,
            true,
            List.of(),
            null,
            null,
            false,
            null,
            RunPolicy.USUAL),
        demand,
        Sharing.NONE,
        ClaimUse.NONE,
        null,
        null,
        null,
        null,
        Map.of());
  }

  public String uid() {
    return ref.uid();
  }

  public Holder holder() {
    return new Holder(ref, priority, created, policy());
  }

  /** A tenant can edit some of what makes a pod fixed, so its release has the last word. */
  private RunPolicy policy() {
    Scheduling.Release release = scheduling.release();
    RunPolicy asked = scheduling.policy();
    if (release != null && release.at() != null) {
      return asked.withFixed(release.fixed());
    }
    return workload() != null || !scheduling.isNative() || (release == null && !scheduling.gated())
        ? RunPolicy.UNMANAGED
        : asked.withFixed(asked.fixed() || user() != null);
  }

  /** When Berth released it, or if that is not known, when it was made. */
  public Instant started() {
    Scheduling.Release release = scheduling.release();
    return release == null ? created : requireNonNullElse(release.at(), created);
  }

  public boolean terminating() {
    return deletionDue != null;
  }

  public boolean finished() {
    return phase == Phase.FINISHED;
  }

  /** Who has the claims that this pod would run on: its VMI, or itself if it names any. */
  public @Nullable Ref user() {
    return vmi != null ? vmi : use.isEmpty() ? null : ref;
  }

  /** Whether the pod is held back by Berth and still wants to run. */
  public boolean awaitsRelease() {
    return scheduling.gated() && !terminating() && !finished();
  }

  /** Whether a decision made for an earlier state of this pod is still a decision for it. */
  public boolean stillAsksAs(PodFact earlier) {
    return uid().equals(earlier.uid())
        && awaitsRelease()
        && demand.with(DeviceDemand.NONE).equals(earlier.demand.with(DeviceDemand.NONE))
        && labels.equals(earlier.labels)
        && sharing.equals(earlier.sharing)
        && membership().equals(earlier.membership());
  }

  /** The scheduler's message, while it will not bind this pod to the node it is pinned to. */
  public @Nullable String refusal() {
    boolean stranded = scheduling.pin() != null && scheduling.node() == null;
    return stranded && phase == Phase.PENDING && !terminating() ? scheduling.refusal() : null;
  }

  /** The name of its Kueue Workload or KAI PodGroup. A pod that Berth places is in no PodGroup. */
  public @Nullable Key workload() {
    if (kueue != null) {
      return kueue.workload();
    }
    return podGroup == null || scheduling.isNative()
        ? null
        : podGroupKey(new Key(ref.namespace(), podGroup));
  }

  /** The name by which a PodGroup's pods refer to it. No Workload can have it. */
  public static Key podGroupKey(Key group) {
    return new Key(group.namespace(), "podgroups/" + group.name());
  }
}
