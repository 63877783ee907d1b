package dev.berth.core.model;

/**
 * Why a waiter cannot start, with the numbers. The text is made only when it is shown. A {@link
 * WaitingCondition} serves where there are no numbers to keep. Amounts are in thousandths of a GPU.
 */
public interface Blocker {
  WaitingCondition condition();

  record ClassUnavailable(String name, boolean terminating) implements Blocker {
    @Override
    public WaitingCondition condition() {
      return terminating
          ? Reason.CLASS_DELETED.because("class " + name + " is being deleted")
          : Reason.CLASS_NOT_FOUND.because("class " + name + " does not exist");
    }
  }

  record BudgetsUnavailable(Charge asked, String fault) implements Blocker {
    @Override
    public WaitingCondition condition() {
      return Reason.BUDGETS_UNAVAILABLE.because(asked.phrase() + " cannot be granted: " + fault);
    }
  }

  record NotEntitled(String className, String budget) implements Blocker {
    @Override
    public WaitingCondition condition() {
      return Reason.NOT_ENTITLED.because(
          "class %s is a vGPU class, and needs vgpu: true on the budget %s and on each of its parents"
              .formatted(className, budget));
    }
  }

  /** A budget limits only the resource name of a claim's class. */
  record RawKey(Charge asked, String budget, String key) implements Blocker {
    @Override
    public WaitingCondition condition() {
      return Reason.RAW_KEY.because(
          "%s cannot be claimed: budget %s limits %s, and has neither class/%s nor total"
              .formatted(asked.phrase(), budget, key, asked.classes().get(0)));
    }
  }

  record OverLimit(String budget, String key, long limit, long surge, long used, Charge asked)
      implements Blocker {
    /** Whether it would exceed the limit even if nothing else were charged. */
    public boolean isPermanent() {
      return asked.milli() > limit;
    }

    /** What the limit would have to be. */
    public long needed() {
      return used + asked.milli();
    }

    @Override
    public WaitingCondition condition() {
      String inUse = Quantities.ofGpus(used) + (used == Charge.WHOLE ? " is" : " are");
      return Reason.BUDGET.because(
          "%s would exceed %s in budget %s: the limit is %s, and %s in use%s"
              .formatted(
                  asked.phrase(),
                  key,
                  budget,
                  Quantities.ofGpus(limit),
                  inUse,
                  isPermanent() ? "; it can never start under this limit" : ""));
    }
  }

  /** Shares would be on too many GPUs. {@code used} and {@code added} count those GPUs. */
  record OverSharedGpus(String budget, long limit, long used, long added) implements Blocker {
    @Override
    public WaitingCondition condition() {
      return Reason.SHARED_GPU_LIMIT.because(
          "shares on %d more %s would exceed sharedGPUs in budget %s: the limit is %s, and its shares are on %d"
              .formatted(
                  added, added == 1 ? "GPU" : "GPUs", budget, Quantities.ofGpus(limit), used));
    }
  }
}
