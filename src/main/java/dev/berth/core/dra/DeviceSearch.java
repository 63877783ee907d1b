package dev.berth.core.dra;

import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Constraint;
import java.util.ArrayList;
import java.util.List;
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
  private int steps;

  DeviceSearch(List<Want> wants, Taken taken) {
    this.wants = wants;
    this.taken = taken;
  }

  /** It leaves all as it was. One that takes too long finds none. */
  boolean finds() {
    return meet(0);
  }

  private boolean meet(int index) {
    return index == wants.size()
        || wants.get(index).reaches().stream()
            .anyMatch(
                reach ->
                    reach.count() + ofClaim(wants.get(index)).count() <= DeviceAsk.MAX_DEVICES
                        && pick(index, reach, 0, reach.count()));
  }

  /** Only options from {@code first} on are tried, since their order makes no difference. */
  private boolean pick(int index, Reach reach, int first, long missing) {
    if (missing == 0) {
      return meet(index + 1);
    }
    Want want = wants.get(index);
    int sign = reach.choice().adminAccess() ? 0 : 1;
    for (int i = first; i + missing <= reach.options().size() && ++steps <= MAX_STEPS; i++) {
      Reach.Option option = reach.options().get(i);
      Pick pick = new Pick(want, reach, option.device());
      if ((sign == 0 || taken.allows(option)) && agrees(pick)) {
        take(option, sign);
        picks.add(pick);
        boolean found = pick(index, reach, i + 1, missing - 1);
        picks.remove(picks.size() - 1);
        take(option, -sign);
        if (found) {
          return true;
        }
      }
    }
    return false;
  }

  private void take(Reach.Option option, int sign) {
    if (sign != 0) {
      taken.add(option, sign);
    }
  }

  /** Whether a device goes with those that its claim has so far. */
  private boolean agrees(Pick pick) {
    if (!pick.device().shareable()
        && ofClaim(pick.want()).anyMatch(other -> other.device().id().equals(pick.device().id()))) {
      return false;
    }
    for (Constraint constraint : pick.want().constraints()) {
      if (constraint.binds(pick.want().request(), pick.reach().choice())) {
        Object value = pick.device().attributes().get(constraint.attribute());
        if (value == null
            || ofClaim(pick.want())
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

  private Stream<Pick> ofClaim(Want want) {
    return picks.stream().filter(pick -> pick.want().claim() == want.claim());
  }
}
