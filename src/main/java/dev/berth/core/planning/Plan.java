package dev.berth.core.planning;

import dev.berth.core.ledger.Usage;
import dev.berth.core.model.Charge;
import java.util.List;

/** A candidate fits, and would add these entries to the ledger. */
public record Plan(List<Usage> usages) implements Result {
  /** The entry of a candidate that is not a gang. */
  public Usage only() {
    return usages.get(0);
  }

  public List<Charge> charges() {
    return Charge.merged(usages.stream().flatMap(usage -> usage.charges().stream()));
  }
}
