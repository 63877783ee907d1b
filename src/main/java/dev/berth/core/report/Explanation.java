package dev.berth.core.report;

import dev.berth.core.model.Reason;
import dev.berth.core.model.Tier;
import dev.berth.core.model.WaitingCondition;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Why something waits.
 *
 * @param state where it stands, in a few words
 * @param reason empty if it does not wait, like the message
 * @param holders who holds what it needs
 * @param aheadCount how many are served before it and compete with it; null if that is unknown
 * @param ahead the first of those
 * @param remedies the smallest changes that would let it in; all are needed
 * @param ignoredRequests what it asks for that has no effect, each with its fix
 * @param tier empty if its namespace takes no part in fair sharing
 * @param evictions the pods that are evicted for it, or those of its own that are for another
 * @param expectedStart empty if it is not known
 * @param unknown the fields that are empty only because the user may not read what they rest on
 */
public record Explanation(
    String subject,
    String state,
    String reason,
    String message,
    List<Use> holders,
    @Nullable Integer aheadCount,
    List<Overview.Wait> ahead,
    List<String> remedies,
    List<String> ignoredRequests,
    String tier,
    List<Eviction> evictions,
    String expectedStart,
    List<String> unknown) {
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
        evictions,
        expectedStart,
        unknown);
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
        itsEvictions,
        expectedStart,
        unknown);
  }

  /**
   * For a waiter of which only the stored condition can be read, and its GPUQuota's entry if it has
   * one.
   */
  public static Explanation forTenant(
      String subject, WaitingCondition condition, Optional<TenantView.Waiter> listed) {
    List<String> remedies = Reason.remedyFor(condition).stream().toList();
    return new Explanation(
        subject,
        "waits",
        condition.reason(),
        condition.message(),
        List.of(),
        listed.map(waiter -> waiter.position() - 1).orElse(null),
        List.of(),
        remedies,
        List.of(),
        listed.map(TenantView.Waiter::tier).orElse(""),
        List.of(),
        listed.map(TenantView.Waiter::expectedStart).orElse(""),
        Stream.of("holders", "ahead", "aheadCount", "remedies")
            .filter(
                field ->
                    !(field.equals("aheadCount") && listed.isPresent())
                        && !(field.equals("remedies") && !remedies.isEmpty()))
            .toList());
  }
}
