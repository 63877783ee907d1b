package dev.berth.core.commands;

import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.WaitingCondition;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a waiter's condition says about its scale-up. The condition keeps the reason why the waiter
 * fits no node, so a new process can tell the two apart again.
 *
 * @param reason null for a waiter that does not ask; the text then says why not
 */
public record ScaleUpNote(@Nullable Reason reason, String text) {
  private static final List<Reason> FOR_ROOM =
      List.of(
          Reason.CAPACITY,
          Reason.NODE_AFFINITY,
          Reason.NODE_REJECTED,
          Reason.HELD_FOR_OTHER,
          Reason.HOST_FAILED,
          Reason.CORDONED);
  private static final Pattern COVERED =
      Pattern.compile(
          FOR_ROOM.stream()
              .map(Reason::label)
              .collect(Collectors.joining("|", "(.*?); (", "): (.*)")),
          Pattern.DOTALL);
  private static final String REFUSED = "; not scaling up: ";
  private static final String PAUSED =
      "the autoscaler's nodes did not let it start; it asks again at ";

  public static ScaleUpNote asking(long gpus, Instant since, Key placeholder) {
    return new ScaleUpNote(
        Reason.SCALING_UP,
        "it asks the autoscaler for %d %s since %s, with the placeholder pod %s"
            .formatted(gpus, gpus == 1 ? "GPU" : "GPUs", since, placeholder));
  }

  public static ScaleUpNote paused(Instant until) {
    return new ScaleUpNote(Reason.SCALE_UP_PAUSED, PAUSED + until);
  }

  public static ScaleUpNote refused(String why) {
    return new ScaleUpNote(null, why);
  }

  public Optional<Instant> pausedUntil() {
    try {
      return text.startsWith(PAUSED)
          ? Optional.of(Instant.parse(text.substring(PAUSED.length())))
          : Optional.empty();
    } catch (DateTimeParseException editedByHand) {
      return Optional.empty();
    }
  }

  /** Whether a new node could end this wait. */
  public static boolean isForRoom(@Nullable WaitingCondition condition) {
    return isNoted(condition) || FOR_ROOM.stream().anyMatch(each -> each.isOf(condition));
  }

  /** The note that a condition has, if any. */
  public static @Nullable ScaleUpNote of(@Nullable WaitingCondition condition) {
    if (condition == null) {
      return null;
    }
    if (isNoted(condition)) {
      Matcher parts = COVERED.matcher(condition.message());
      return parts.matches()
          ? new ScaleUpNote(
              Reason.SCALING_UP.isOf(condition) ? Reason.SCALING_UP : Reason.SCALE_UP_PAUSED,
              parts.group(1))
          : null;
    }
    int at = condition.message().indexOf(REFUSED);
    return at < 0 ? null : refused(condition.message().substring(at + REFUSED.length()));
  }

  /** A condition with this note in place of any other. A null note only takes that off. */
  public static WaitingCondition applied(@Nullable ScaleUpNote note, WaitingCondition condition) {
    WaitingCondition plain = without(condition);
    if (note == null || !isForRoom(plain)) {
      return plain;
    }
    return note.reason == null
        ? plain.saying(plain.message() + REFUSED + note.text)
        : note.reason.because(note.text + "; " + plain.reason() + ": " + plain.message());
  }

  public static WaitingCondition without(WaitingCondition condition) {
    if (isNoted(condition)) {
      Matcher parts = COVERED.matcher(condition.message());
      return parts.matches()
          ? new WaitingCondition(parts.group(2), parts.group(3))
          : Reason.CAPACITY.because(condition.message());
    }
    int at = condition.message().indexOf(REFUSED);
    return at < 0 ? condition : condition.saying(condition.message().substring(0, at));
  }

  private static boolean isNoted(@Nullable WaitingCondition condition) {
    return Reason.SCALING_UP.isOf(condition) || Reason.SCALE_UP_PAUSED.isOf(condition);
  }
}
