package dev.berth.core.report;

import dev.berth.core.model.Tier;
import dev.berth.core.model.WaitingCondition;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Why something waits.
 *
 * @param state where it stands, in a few words
 * @param reason empty if it does not wait, like the message
 * @param holders who holds what it needs
 * @param ahead the first of those that are served before it
 * @param remedies the smallest changes that would let it in; all are needed
 * @param ignoredRequests what it asks for that has no effect, each with its fix
 * @param tier empty if its namespace takes no part in fair sharing
 * @param evictions the pods that are evicted for it, or those of its own that are for another
 */
public record Explanation(
    String subject,
    String state,
    String reason,
    String message,
    List<Use> holders,
    int aheadCount,
    List<Overview.Wait> ahead,
    List<String> remedies,
    List<String> ignoredRequests,
    String tier,
    List<Eviction> evictions) {
  public static Explanation brief(
      String subject, String state, @Nullable WaitingCondition condition) {
    return new Explanation(
        subject,
        state,
        condition == null ? "" : condition.reason(),
        condition == null ? "" : condition.message(),
        List.of(),
        0,
        List.of(),
        List.of(),
        List.of(),
        "",
        List.of());
  }

  public Explanation ignoring(List<String> requests) {
    return new Explanation(
        subject,
        state,
        reason,
        message,
        holders,
        aheadCount,
        ahead,
        remedies,
        Stream.concat(ignoredRequests.stream(), requests.stream()).distinct().toList(),
        tier,
        evictions);
  }

  public Explanation in(Tier itsTier, List<Eviction> itsEvictions) {
    return new Explanation(
        subject,
        state,
        reason,
        message,
        holders,
        aheadCount,
        ahead,
        remedies,
        ignoredRequests,
        itsTier.label(),
        itsEvictions);
  }
}
