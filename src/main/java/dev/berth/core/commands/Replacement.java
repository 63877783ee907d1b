package dev.berth.core.commands;

import java.util.OptionalInt;

/** Whether a pod's controller would make another if the pod were deleted. */
public sealed interface Replacement {
  /** It would, at no cost. */
  record Certain() implements Replacement {}

  /** It would not, or Berth cannot tell. */
  record Never() implements Replacement {}

  /**
   * It would, and count a failure. One past the limit fails the whole Job.
   *
   * @param counter what the failures are counted for
   * @param failures those that the Job has counted, or is about to
   */
  record AtAFailure(String counter, int failures, int limit) implements Replacement {
    /**
     * The failures after one more delete, if the Job survives that.
     *
     * @param caused the count that Berth's earlier deletes will lead to, which the Job may not show
     *     yet
     */
    public OptionalInt afterOneMore(int caused) {
      int known = Math.max(failures, caused);
      return known < limit ? OptionalInt.of(known + 1) : OptionalInt.empty();
    }
  }
}
