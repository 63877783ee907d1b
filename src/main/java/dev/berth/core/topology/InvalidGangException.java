package dev.berth.core.topology;

/** What a gang asks for cannot be met as written. The message is fit to show. */
final class InvalidGangException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private InvalidGangException(String message) {
    super(message, null, false, false);
  }

  static void require(boolean condition, String problem) {
    if (!condition) {
      throw new InvalidGangException(problem);
    }
  }

  /** Users' text, cut to a length that suits a message. */
  static String quoted(String text) {
    return '"' + (text.length() > 80 ? text.substring(0, 80) + "..." : text) + '"';
  }
}
