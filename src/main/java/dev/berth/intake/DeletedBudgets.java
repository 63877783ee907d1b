package dev.berth.intake;

import dev.berth.core.model.Fact;
import dev.berth.core.model.cluster.BudgetFact;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a deleted budget, and the loss of its CRD, in force for a grace. A budget that is being
 * replaced would otherwise let its whole backlog through. It is done here, and not in placement, so
 * that a failover and the UI know it too.
 */
final class DeletedBudgets implements Target<Fact> {
  private final Inbox inbox;
  private final Loop loop;
  private final Duration grace;
  private final Map<String, String> uidByName = new HashMap<>();

  /** By uid, what is only in its grace, with the timer that ends that. */
  private final Map<String, Long> ending = new HashMap<>();

  DeletedBudgets(Inbox inbox, Loop loop, Duration grace) {
    this.inbox = inbox;
    this.loop = loop;
    this.grace = grace;
  }

  @Override
  public void seen(Fact fact) {
    cancel(fact.uid());
    inbox.seen(fact);
    String name = fact instanceof BudgetFact budget ? budget.spec().name() : "";
    String earlier = uidByName.put(name, fact.uid());
    if (earlier != null && !earlier.equals(fact.uid())) {
      drop(earlier);
    }
  }

  @Override
  public void gone(String uid, @Nullable Fact last) {
    if (uidByName.containsValue(uid)) {
      ending.computeIfAbsent(uid, unused -> loop.after(grace, () -> drop(uid)));
    }
  }

  private void drop(String uid) {
    cancel(uid);
    uidByName.values().remove(uid);
    inbox.gone(uid, null);
  }

  private void cancel(String uid) {
    Long timer = ending.remove(uid);
    if (timer != null) {
      loop.context().owner().cancelTimer(timer);
    }
  }
}
