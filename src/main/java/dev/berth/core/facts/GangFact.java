package dev.berth.core.facts;

/**
 * A GPUGang.
 *
 * @param owned whether the garbage collector will delete it with its owner
 */
public record GangFact(Ref ref, Stored stored, boolean owned, GangRecord record) implements Fact {
  @Override
  public String uid() {
    return ref.uid();
  }
}
