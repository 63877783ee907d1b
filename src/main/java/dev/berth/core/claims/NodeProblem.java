package dev.berth.core.claims;

/** What is wrong with the node of a bound claim. Only the first that applies counts. */
enum NodeProblem {
  GONE("is gone"),
  LOSS("has lost its capacity"),
  UNMATCHED("no longer belongs to the class alone"),
  NOT_READY("is not ready"),
  TAINTED("is tainted"),
  CORDONED("is cordoned"),
  NONE("is well");

  private final String words;

  NodeProblem(String words) {
    this.words = words;
  }

  String words() {
    return words;
  }

  boolean breaksStay() {
    return this == GONE || this == LOSS || this == UNMATCHED;
  }
}
