package dev.berth.core.dra;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.device.Capacity;
import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk.Choice;
import java.math.BigDecimal;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The devices of one node that one choice of a request could be given, were they free.
 *
 * @param count how many it needs; more than there are if it cannot be met
 * @param touched the numbers of the devices and counter sets that it could take from others
 * @param plain whether any free devices among them will do, and taking one leaves all others as
 *     they are
 * @param problem why it is only a guess
 * @param tried the devices that the scheduler tries, in its order: the options and those that are
 *     tainted
 * @param misread by device, its whole slice, where the scheduler checks the capacity of the wrong
 *     device
 */
record Reach(
    Choice choice,
    List<Option> options,
    long count,
    BitSet touched,
    boolean plain,
    @Nullable Refusal problem,
    List<Option> tried,
    Map<Device.Id, List<Published.Entry>> misread) {
  static final Reach EMPTY = among(Choice.of("", List.of()), List.of(), true, null, Map.of());

  /**
   * A device, and what the request would consume of it.
   *
   * @param consumed null if the device allows only one allocation
   */
  record Option(Published.Entry entry, @Nullable Map<String, BigDecimal> consumed) {
    Device device() {
      return entry.device();
    }

    /** Whether no other request that uses it up could have it too. */
    boolean usesUp() {
      return consumed == null
          || (!consumed.isEmpty()
              && consumed.entrySet().stream()
                  .allMatch(
                      each ->
                          each.getValue().signum() > 0
                              && each.getValue()
                                      .compareTo(
                                          requireNonNull(device().capacity().get(each.getKey()))
                                              .value())
                                  >= 0));
    }
  }

  /** Of the devices that have passed its selectors. */
  static Reach among(
      Choice choice,
      List<Published.Entry> selected,
      boolean complete,
      @Nullable Refusal problem,
      Map<Device.Id, List<Published.Entry>> misread) {
    List<Option> large =
        selected.stream().flatMap(entry -> option(choice, entry).stream()).toList();
    List<Option> options = large.stream().filter(option -> tolerates(choice, option)).toList();
    BitSet touched = new BitSet();
    boolean plain = problem == null && choice.count() != Choice.ALL;
    for (Option option : choice.adminAccess() ? List.<Option>of() : options) {
      plain &= option.usesUp() && !touched.intersects(option.entry().touched());
      touched.or(option.entry().touched());
    }
    for (Option option : large) {
      plain &= tolerates(choice, option) || !touched.intersects(option.entry().touched());
      List<Published.Entry> slice = misread.getOrDefault(option.device().id(), List.of());
      plain &=
          slice.size() <= 1
              || slice.stream()
                  .allMatch(
                      entry -> !entry.device().shareable() && option(choice, entry).isPresent());
    }
    // A request for all devices fails on a tainted one, and while some may be missing.
    long count =
        choice.count() != Choice.ALL
            ? choice.count()
            : complete ? Math.max(1, large.size()) : options.size() + 1;
    return new Reach(choice, options, count, touched, plain, problem, large, misread);
  }

  Reach times(long other) {
    return new Reach(choice, options, other, touched, plain, problem, tried, misread);
  }

  /**
   * Whether the scheduler finds the capacity for a request's device of this number. That of
   * Kubernetes 1.34 looks for it on the device of that number in the slice, whichever it has
   * chosen.
   */
  boolean passesAs(int number, Option chosen, Taken taken) {
    List<Published.Entry> slice = misread.get(chosen.device().id());
    return slice == null
        || (number < slice.size()
            && option(choice, slice.get(number))
                .filter(other -> other.consumed() == null || taken.allows(other))
                .isPresent());
  }

  static boolean tolerates(Choice choice, Option option) {
    return option.device().taints().stream()
        .allMatch(taint -> taint.toleratedBy(choice.tolerations()));
  }

  private static Optional<Option> option(Choice choice, Published.Entry entry) {
    Device device = entry.device();
    if (!device.capacity().keySet().containsAll(choice.capacity().keySet())) {
      return Optional.empty();
    }
    Map<String, BigDecimal> consumed = new HashMap<>();
    for (Map.Entry<String, Capacity> each : device.capacity().entrySet()) {
      BigDecimal asked = choice.capacity().get(each.getKey());
      Optional<BigDecimal> amount =
          device.shareable()
              ? each.getValue().consumed(asked)
              : Optional.of(requireNonNullElse(asked, BigDecimal.ZERO));
      if (amount.filter(some -> some.compareTo(each.getValue().value()) <= 0).isEmpty()) {
        return Optional.empty();
      }
      consumed.put(each.getKey(), amount.orElseThrow());
    }
    return Optional.of(new Option(entry, device.shareable() ? consumed : null));
  }
}
