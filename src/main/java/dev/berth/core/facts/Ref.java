package dev.berth.core.facts;

/** One object, told apart from earlier and later ones of its name. */
public record Ref(String uid, Key key) {
  public String namespace() {
    return key.namespace();
  }

  public String name() {
    return key.name();
  }

  @Override
  public String toString() {
    return key.toString();
  }
}
