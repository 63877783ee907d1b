package dev.berth.core.dra;

import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Constraint;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * One search for free devices that meet all of a pod's requests together. The scheduler then finds
 * some too, though maybe others.
 */
final class DeviceSearch {
  private static final int MAX_STEPS = 10_000;

  private record Pick(Want want, Reach reach, Device device) {}

  private final List<Want> wants;
  private final Taken taken;
  private final List<Pick> picks = new ArrayList<>();

  /**
   * The devices that failed only the check of capacity. The scheduler takes them to be chosen for
   * the rest of its search.
   */
  private final List<Pick> stuck = new ArrayList<>();

  private final List<Device> lostCounters = new ArrayList<>();

  /**
   * Whether a device that is turned down can spoil others, so that the scheduler's own order must
   * be followed.
   */
  private final boolean orderMatters;

  private int steps;

  DeviceSearch(List<Want> wants, Taken taken) {
    this.wants = wants;
    this.taken = taken;
    orderMatters =
        wants.stream()
            .flatMap(want -> want.reaches().stream())
            .anyMatch(
                reach ->
                    !reach.misread().isEmpty()
                        || reach.tried().stream()
                            .anyMatch(option -> !option.device().counters().isEmpty()));
  }

  /** It leaves all as it was. One that takes too long finds none. */
  boolean finds() {
    boolean found = meet(0);
    lostCounters.forEach(device -> taken.consumeCounters(device, -1));
    return found;
  }

  private boolean meet(int index) {
    return index == wants.size()
        || wants.get(index).reaches().stream()
            .anyMatch(
                reach ->
                    reach.count() + ofClaim(picks, wants.get(index)).count()
                            <= DeviceAsk.MAX_DEVICES
                        && !isMistaken(wants.get(index), reach)
                        && pick(index, reach, 0, 0));
  }

  /**
   * Up to Kubernetes 1.35, a later alternative for all devices goes on with the count and the
   * selectors of the first.
   */
  private static boolean isMistaken(Want want, Reach reach) {
    DeviceAsk.Choice first = want.reaches().get(0).choice();
    return reach.choice().count() == DeviceAsk.Choice.ALL
        && !reach.choice().equals(first)
        && first.count() != 1;
  }

  /** Finds a request's device of this number, and all after it. */
  private boolean pick(int index, Reach reach, int first, int number) {
    if (number == reach.count()) {
      return meet(index + 1);
    }
    boolean all = reach.choice().count() == DeviceAsk.Choice.ALL;
    int sign = reach.choice().adminAccess() ? 0 : 1;
    int size = reach.tried().size();
    long end =
        all ? Math.min(size, number + 1) : orderMatters ? size : size - reach.count() + number + 1;
    for (int i = first; i < end && ++steps <= MAX_STEPS; i++) {
      Reach.Option option = reach.tried().get(i);
      Pick pick = new Pick(wants.get(index), reach, option.device());
      if ((sign == 0 || taken.allows(option)) && !isPicked(pick) && accepts(pick, option, number)) {
        take(option, sign);
        picks.add(pick);
        boolean found = pick(index, reach, orderMatters && !all ? 0 : i + 1, number + 1);
        picks.remove(picks.size() - 1);
        take(option, -sign);
        if (found) {
          return true;
        }
      }
    }
    return false;
  }

  /**
   * The scheduler consumes a device's counters before these checks, and does not give them back to
   * the same search if one fails.
   */
  private boolean accepts(Pick pick, Reach.Option option, int number) {
    boolean tolerated = Reach.tolerates(pick.reach().choice(), option);
    boolean agrees = tolerated && agrees(pick);
    if (agrees && pick.reach().passesAs(number, option, taken)) {
      return true;
    }
    if (agrees) {
      stuck.add(pick);
    } else if (tolerated && pick.reach().choice().count() == DeviceAsk.Choice.ALL) {
      // The scheduler gives up on the node.
      steps = MAX_STEPS;
    }
    if (!pick.device().counters().isEmpty()) {
      taken.consumeCounters(pick.device(), 1);
      lostCounters.add(pick.device());
    }
    return false;
  }

  private boolean isPicked(Pick pick) {
    Predicate<Pick> same = other -> other.device().id().equals(pick.device().id());
    return pick.device().shareable()
        ? picks.stream().anyMatch(same.and(other -> other.want().equals(pick.want())))
        : stuck.stream().anyMatch(same) || ofClaim(picks, pick.want()).anyMatch(same);
  }

  private void take(Reach.Option option, int sign) {
    if (sign != 0) {
      taken.add(option, sign);
    }
  }

  /** Whether a device goes with those that its claim has so far. */
  private boolean agrees(Pick pick) {

    for (Constraint constraint : pick.want().constraints()) {
      if (constraint.binds(pick.want().request(), pick.reach().choice())) {
        Object value = pick.device().attributes().get(constraint.attribute());
        if (value == null
            || Stream.concat(ofClaim(picks, pick.want()), ofClaim(stuck, pick.want()))
                .filter(other -> constraint.binds(other.want().request(), other.reach().choice()))
                .anyMatch(
                    other ->
                        value.equals(other.device().attributes().get(constraint.attribute()))
                            == constraint.distinct())) {
          return false;
        }
      }
    }
    return true;
  }

  private static Stream<Pick> ofClaim(List<Pick> some, Want want) {
    return some.stream().filter(pick -> pick.want().claim() == want.claim());
  }
}
