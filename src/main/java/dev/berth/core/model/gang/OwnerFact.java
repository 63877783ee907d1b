package dev.berth.core.model.gang;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Owner;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.template.PodTemplate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A workload that makes pods.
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
   * @param needed how many of its count it has work for now
   * @param least how many it can start with, by its own spec
   * @param doneRanks the ranks that have finished for good
   * @param offset the index of rank 0
   * @param exclusive the node label of which each of its Jobs, or each group, gets a value to
   *     itself
   * @param template null unless it asks for a device or for a gang
   */
  public record Part(
      String name,
      int count,
      int needed,
      int least,
      Set<Integer> doneRanks,
      Indexing indexing,
      int offset,
      @Nullable String exclusive,
      @Nullable PodTemplate template) {
    public static Part of(
        String name, int count, Indexing indexing, int offset, @Nullable PodTemplate template) {
      return new Part(name, count, count, count, Set.of(), indexing, offset, null, template);
    }

    public Part needing(int pods, Set<Integer> done) {
      return new Part(
          name,
          count,
          Math.max(0, Math.min(count, pods)),
          least,
          done,
          indexing,
          offset,
          exclusive,
          template);
    }

    public Part startingWith(int pods) {
      return new Part(
          name,
          count,
          needed,
          Math.min(count, pods),
          doneRanks,
          indexing,
          offset,
          exclusive,
          template);
    }

    public Part exclusiveIn(@Nullable String label) {
      return new Part(name, count, needed, least, doneRanks, indexing, offset, label, template);
    }

    public Part with(@Nullable PodTemplate other) {
      return new Part(name, count, needed, least, doneRanks, indexing, offset, exclusive, other);
    }
  }

  /**
   * Shares a gang's minimum out among sets of these sizes. The smallest are filled first, since a
   * master or a launcher is needed most.
   */
  public static List<Integer> shareOut(int minimum, List<Integer> sizes) {
    List<Integer> shares = new ArrayList<>(sizes);
    int left = minimum;
    for (int i :
        IntStream.range(0, sizes.size())
            .boxed()
            .sorted(Comparator.comparing(sizes::get))
            .toList()) {
      shares.set(i, Math.min(left, sizes.get(i)));
      left -= shares.get(i);
    }
    return shares;
  }

  public OwnerFact with(List<Part> others) {
    return new OwnerFact(kind, self, namespace, controller, ended, others, misplaced);
  }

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
