package dev.berth.core.pods;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Attempt;
import dev.berth.core.model.pod.Phase;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.planning.SchedulerConfig;
import dev.berth.core.sharing.Roster;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The members of each shared GPU, kept so that a lane never has to search for them. */
public final class Rosters {
  private static final class Members {
    final Map<String, Long> attempts = new HashMap<>();
    final Map<String, Roster.Sharer> sharers = new LinkedHashMap<>();
    final Map<String, Roster.Reservation> reservations = new LinkedHashMap<>();
    boolean everReserved;
  }

  /** One pod's entry in each of its shared GPUs. At most one of the three roles is set. */
  private record Membership(
      List<String> groups,
      @Nullable Long attempt,
      Roster.@Nullable Sharer sharer,
      Roster.@Nullable Reservation reservation) {}

  private final SchedulerConfig config;
  private final Map<String, Members> groups = new HashMap<>();
  private final Map<String, Membership> memberships = new HashMap<>();
  private final Set<String> changed = new LinkedHashSet<>();
  private long lastAttemptId;

  Rosters(SchedulerConfig config) {
    this.config = config;
  }

  public long newAttemptId() {
    return ++lastAttemptId;
  }

  void enrol(Attempt attempt) {
    enrol(attempt.pod().uid(), attempt.placement().groups(), attempt.id());
  }

  /** Keeps shared GPUs for a pod that is being placed, or for a gang's slot. */
  public void enrol(String holder, List<String> kept, long attempt) {
    set(holder, new Membership(kept, attempt, null, null));
  }

  void enrol(PodFact pod) {
    List<String> named = pod.sharing().groups();
    if (config.isReservation(pod)) {
      set(pod.uid(), new Membership(named, null, null, Roster.Reservation.of(pod)));
    } else if (named.isEmpty() || pod.finished() || pod.scheduling().gated()) {
      remove(pod.uid());
    } else {
      set(
          pod.uid(),
          new Membership(named, null, new Roster.Sharer(pod.ref(), evictable(pod)), null));
    }
  }

  public void remove(String uid) {
    Membership before = memberships.remove(uid);
    if (before != null) {
      for (String group : before.groups()) {
        Members members = members(group);
        members.attempts.remove(uid);
        members.sharers.remove(uid);
        members.reservations.remove(uid);
      }
    }
  }

  /** Has a shared GPU's lane look at it again. Returns whether there is such a shared GPU. */
  public boolean resend(String group) {
    if (groups.containsKey(group)) {
      changed.add(group);
    }
    return groups.containsKey(group);
  }

  /** Whether a shared GPU has had a reservation, and has no live one now. */
  boolean closed(String group) {
    Members members = groups.get(group);
    return members != null
        && members.everReserved
        && members.reservations.values().stream().noneMatch(Roster.Reservation::live);
  }

  /** The rosters that changed since the last call. */
  public List<Roster> drain() {
    List<Roster> rosters = new ArrayList<>();
    for (String group : changed) {
      Members members = requireNonNull(groups.get(group));
      Roster roster =
          new Roster(
              group,
              Set.copyOf(members.attempts.values()),
              List.copyOf(members.sharers.values()),
              List.copyOf(members.reservations.values()),
              closed(group));
      rosters.add(roster);
      if (roster.isEmpty()) {
        groups.remove(group);
      }
    }
    changed.clear();
    return rosters;
  }

  /**
   * Berth's own sharers are pinned to a GPU, so even a Pending one must go with it. Another
   * scheduler's Pending sharer may just be ahead of its reservation.
   */
  private boolean evictable(PodFact pod) {
    if (pod.terminating() || (pod.demand().share() == null && pod.sharing().invalid() == null)) {
      return false;
    }
    return pod.scheduling().pin() != null
        || (pod.phase() == Phase.RUNNING
            && config.foreignSharers().contains(pod.scheduling().scheduler()));
  }

  private void set(String uid, Membership membership) {
    if (membership.equals(memberships.get(uid))) {
      return;
    }
    remove(uid);
    if (membership.groups().isEmpty()) {
      return;
    }
    memberships.put(uid, membership);
    for (String group : membership.groups()) {
      Members members = members(group);
      if (membership.attempt() != null) {
        members.attempts.put(uid, membership.attempt());
      } else if (membership.sharer() != null) {
        members.sharers.put(uid, membership.sharer());
      } else if (membership.reservation() != null) {
        members.reservations.put(uid, membership.reservation());
        members.everReserved = true;
      }
    }
  }

  private Members members(String group) {
    changed.add(group);
    return groups.computeIfAbsent(group, id -> new Members());
  }
}
