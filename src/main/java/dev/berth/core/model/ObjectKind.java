package dev.berth.core.model;

/** The kinds of object that Berth writes to, or records Events on. */
public enum ObjectKind {
  POD("pod"),
  NODE("node"),
  CLAIM("claim"),
  CLASS("class"),
  BUDGET("budget"),
  VMI("VMI"),
  VM("VM"),
  GANG("gang"),
  WORKLOAD("Workload"),
  POD_GROUP("PodGroup"),
  BIND_REQUEST("BindRequest"),
  PREEMPTION("GPUPreemption");

  private final String noun;

  ObjectKind(String noun) {
    this.noun = noun;
  }

  /** The word for it in a message. */
  public String noun() {
    return noun;
  }
}
