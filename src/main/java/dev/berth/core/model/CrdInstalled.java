package dev.berth.core.model;

/** Says that the API server has a custom kind, and so that its system is installed. */
public record CrdInstalled(ObjectKind kind) implements Fact {
  @Override
  public String uid() {
    return "served/" + kind;
  }
}
