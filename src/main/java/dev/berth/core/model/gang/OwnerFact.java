package dev.berth.core.model.gang;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.PodFact;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An object whose pods can be a gang.
 *
 * @param controller what made it, as a JobSet makes Jobs
 * @param ended why it wants no pods now, such as "is suspended"
 * @param misplaced what is wrong with annotations of its own that belong in its template
 */
public record OwnerFact(
    GangKind kind,
    Owner self,
    String namespace,
    @Nullable Owner controller,
    @Nullable String ended,
    List<Part> parts,
    List<String> misplaced)
    implements Fact {
  /**
   * The pods of one template.
   *
   * @param needed how many of its count it still has work for
   * @param doneRanks the ranks that have finished for good
   * @param offset the index of rank 0
   * @param template a pod as it would be made, if the template asks for a topology
   */
  public record Part(
      String name,
      int count,
      int needed,
      Set<Integer> doneRanks,
      Indexing indexing,
      int offset,
      @Nullable PodFact template) {}

  @Override
  public String uid() {
    return self.uid();
  }

  public @Nullable Part part(String name) {
    return parts.stream().filter(part -> part.name().equals(name)).findFirst().orElse(null);
  }

  /** For example, "Job train". */
  public String phrase() {
    return self.kind() + " " + self.name();
  }
}
