package dev.berth.core.model.gang;

import dev.berth.core.model.pod.Demand;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Room that is kept for one pod of a gang.
 *
 * @param node empty while it has none
 * @param hostname that node's hostname label
 * @param groups one per shared device; none for a share whose GPU has yet to be found
 * @param done whether it holds nothing: it has been given back, or the gang has yet to grow into it
 * @param own what it holds, if that is not what the others of its set do
 */
public record Slot(
    String node, String hostname, List<String> groups, boolean done, @Nullable Demand own) {
  /** One that needs a host. */
  public static final Slot NOWHERE = new Slot("", "", List.of(), false, null);

  /** One that only keeps the later ranks in their places. */
  public static final Slot UNUSED = NOWHERE.givenBack();

  public Slot withoutGroups() {
    return new Slot(node, hostname, List.of(), done, own);
  }

  public Slot givenBack() {
    return new Slot(node, hostname, List.of(), true, null);
  }

  public Slot holding(@Nullable Demand other) {
    return new Slot(node, hostname, groups, done, other);
  }
}
