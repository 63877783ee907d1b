package dev.berth.core.planning;

import dev.berth.core.model.Charge;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.PodFact;
import java.util.List;
import java.util.function.Function;

/** What releasing a pod costs. A pod of a Workload also pays for the rest of that Workload. */
public interface Billing {
  /** The charges, and what the ledger already has towards them, as negative amounts. */
  record Bill(List<Charge> charges, List<Charge> credit) {}

  /** {@code price} gives what a demand would cost where that pod goes. */
  Bill bill(PodFact pod, Function<Demand, List<Charge>> price);

  /** Whether the pod's bill cannot be known until KAI has made its PodGroup. */
  boolean awaitsPodGroup(PodFact pod);
}
