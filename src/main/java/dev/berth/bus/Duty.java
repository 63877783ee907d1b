package dev.berth.bus;

/** What placement does with the facts. */
public enum Duty {
  /** Keeps the ledger, to answer questions. */
  FOLLOW,
  /** Decides, and has its decisions carried out. */
  LEAD
}
