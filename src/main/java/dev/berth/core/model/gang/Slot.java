package dev.berth.core.model.gang;

import java.util.List;

/**
 * Room that is kept for one pod of a gang.
 *
 * @param node empty while it has none
 * @param hostname that node's hostname label
 * @param groups one per shared device; none for a share whose GPU has yet to be found
 * @param done whether it has been given back, since no pod will need it again
 */
public record Slot(String node, String hostname, List<String> groups, boolean done) {
  public static final Slot NOWHERE = new Slot("", "", List.of(), false);

  public Slot withoutGroups() {
    return new Slot(node, hostname, List.of(), done);
  }

  public Slot givenBack() {
    return new Slot(node, hostname, List.of(), true);
  }
}
