package dev.berth.core.model;

/** Whom a ledger entry belongs to: a pod, a claim, a gang or a Workload. */
public record Holder(Ref ref, int priority) {
  /** For room that is only tried out, and counts against no budget. */
  public static final Holder NOBODY = new Holder(new Ref(ObjectKind.POD, "", new Key("", "")), 0);

  public String uid() {
    return ref.uid();
  }

  /** The namespace whose budgets it is charged to. */
  public String tenant() {
    return ref.namespace();
  }
}
