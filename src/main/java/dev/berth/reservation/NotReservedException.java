package dev.berth.reservation;

import dev.berth.core.commands.Outcome;

/** A group's GPU could not be reserved. */
final class NotReservedException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final String group;

  NotReservedException(String group, String cause) {
    super(cause, null, false, false);
    this.group = group;
  }

  Outcome outcome(long attempt) {
    return new Outcome.NotReserved(attempt, group, String.valueOf(getMessage()));
  }
}
