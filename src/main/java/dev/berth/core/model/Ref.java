package dev.berth.core.model;

/** One object, told apart from earlier and later ones of its name. */
public record Ref(ObjectKind kind, String uid, Key key) {
  /** A gang, whether or not it has a GPUGang. */
  public static Ref ofGang(Key gang) {
    return new Ref(ObjectKind.GANG, "gang/" + gang, gang);
  }

  /** Empty for a kind that has no namespace. */
  public String namespace() {
    return key.namespace();
  }

  public String name() {
    return key.name();
  }

  /** For example, "pod train-0". */
  public String phrase() {
    return kind.noun() + " " + name();
  }

  @Override
  public String toString() {
    return key.toString();
  }
}
