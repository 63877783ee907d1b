package dev.berth.core.model.pod;

/** One entry of the annotation by which a VM or a pod says which claims it uses. */
public sealed interface ClaimEntry {
  /** A claim that exists apart from its user. */
  record Named(String claim) implements ClaimEntry {}

  /** A claim that Berth makes for each VMI, and deletes with it. */
  record Template(String className, int count) implements ClaimEntry {}
}
