package dev.berth.core.model;

/** The part of one API object that decisions rest on. */
public interface Fact {
  String uid();

  /** The fact of an object that Berth writes to, or records Events on. */
  interface OfObject extends Fact {
    Ref ref();

    @Override
    default String uid() {
      return ref().uid();
    }
  }
}
