package dev.berth.core.sharing;

import dev.berth.core.model.Share;

/** What a pod's annotations ask for. The webhook and the controller read them the same way. */
public sealed interface ShareRequest {
  String FRACTION = "gpu-fraction";
  String MEMORY = "gpu-memory";
  String DEVICES = "gpu-fraction-num-devices";
  String CONTAINER = "gpu-fraction-container-name";
  String MPS = "mps";

  /** The pod asks for no share. */
  record None() implements ShareRequest {}

  /** The pod asks for a share, for one of its containers. */
  record Valid(Share share, FractionContainer container) implements ShareRequest {}

  /** The request cannot be met as written. */
  record Invalid(String problem) implements ShareRequest {}
}
