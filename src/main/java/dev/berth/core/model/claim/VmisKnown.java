package dev.berth.core.model.claim;

import dev.berth.core.model.Fact;

/**
 * Says that all VMIs have been listed, or that there can be none. Until then none counts as gone.
 */
public record VmisKnown() implements Fact {
  @Override
  public String uid() {
    return "vmis-known";
  }
}
