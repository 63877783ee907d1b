package dev.berth.cli;

/** A command cannot go on, through no fault in its input. The message is fit to print. */
public final class CommandFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CommandFailure(String message) {
    super(message);
  }
}
