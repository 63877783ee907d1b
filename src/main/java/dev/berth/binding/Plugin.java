package dev.berth.binding;

import io.smallrye.mutiny.Uni;

/** One step before a pod is bound. */
interface Plugin {
  Uni<Void> prepare(Bind bind);

  /** Undoes what any try for this pod has left. It runs even if this step was never reached. */
  default Uni<Void> rollBack(Bind bind) {
    return Uni.createFrom().voidItem();
  }
}
