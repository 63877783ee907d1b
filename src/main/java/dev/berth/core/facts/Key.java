package dev.berth.core.facts;

/** The name of a namespaced object. */
public record Key(String namespace, String name) implements Comparable<Key> {
  @Override
  public int compareTo(Key other) {
    int order = namespace.compareTo(other.namespace);
    return order != 0 ? order : name.compareTo(other.name);
  }

  @Override
  public String toString() {
    return namespace + "/" + name;
  }
}
