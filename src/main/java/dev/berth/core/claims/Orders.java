package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.facts.Charge;
import dev.berth.core.facts.ClassSpec;
import dev.berth.core.facts.Reason;
import dev.berth.core.facts.WaitingCondition;
import dev.berth.core.ledger.Quota;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** Whether claims that are not held yet may be granted, before any node is looked at. */
public final class Orders {
  private Orders() {}

  /**
   * Why a tenant may not have this many GPUs of a class, if it may not.
   *
   * @param earlier what is being granted together with them
   */
  public static @Nullable WaitingCondition refusal(
      Quota quota,
      String className,
      @Nullable ClassSpec gpuClass,
      int count,
      List<Charge> earlier) {
    WaitingCondition unusable = unusable(className, gpuClass);
    return unusable != null
        ? unusable
        : quota.refuseClaim(requireNonNull(gpuClass), count, earlier);
  }

  /** Why nothing new may be given of a class, if nothing may. */
  public static @Nullable WaitingCondition unusable(
      String className, @Nullable ClassSpec gpuClass) {
    if (gpuClass == null) {
      return Reason.CLASS_NOT_FOUND.because("class " + className + " does not exist");
    }
    return gpuClass.terminating()
        ? Reason.CLASS_DELETED.because("class " + className + " is being deleted")
        : null;
  }

  /** What is wrong with one user having this many GPUs of a class, if anything. */
  public static Optional<String> overMaxCount(ClassSpec gpuClass, long count) {
    OptionalInt max = gpuClass.maxCount();
    return max.isPresent() && count > max.getAsInt()
        ? Optional.of(
            "%d GPUs of class %s are more than its maxCount of %d"
                .formatted(count, gpuClass.name(), max.getAsInt()))
        : Optional.empty();
  }
}
