package dev.berth.bus;

import dev.berth.core.claims.Outlook;
import dev.berth.core.facts.Change;
import dev.berth.core.placement.Command;
import dev.berth.core.placement.Outcome;
import dev.berth.core.placement.Summary;
import java.util.List;

/** Every fixed address, and so every way in which one verticle can reach another. */
public final class Addresses {
  /** One batch of changes. The reply lets intake send the next, which bounds the queue. */
  public static final Question<List<Change>, Boolean> FACTS = new Question<>("placement.facts");

  public static final Address<Outcome> OUTCOMES = new Address<>("placement.outcomes");
  public static final Question<Boolean, Summary> SUMMARY = new Question<>("placement.summary");

  /** Answered once the ledger has been built. */
  public static final Question<Outlook.Inquiry, Outlook> OUTLOOK =
      new Question<>("placement.outlook");

  /** What keeps the watches from being current; empty if nothing does. */
  public static final Question<Boolean, List<String>> WATCH_PROBLEMS =
      new Question<>("intake.problems");

  /** The first batch, which may be empty, holds every group that existed at start-up. */
  public static final Address<List<Command.ForReservation>> RESERVATION =
      new Address<>("reservation");

  public static final Address<List<Command.ForUngating>> UNGATING = new Address<>("ungating");
  public static final Address<List<Command.Evict>> EVICTION = new Address<>("eviction");
  public static final Address<List<Command.ForStatus>> STATUS = new Address<>("status");

  private Addresses() {}
}
