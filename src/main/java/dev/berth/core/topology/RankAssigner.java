package dev.berth.core.topology;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.gang.Assignment;
import dev.berth.core.model.gang.Indexing;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives the waiting pods of one set their domains, so that no domain gets more than its count. */
public final class RankAssigner {
  /**
   * One set.
   *
   * @param indexing null to judge by the first pod's labels, and then take the domains sorted
   * @param open the room that pods share out if their ranks do not hold
   */
  public record Plan(
      Assignment assignment,
      int count,
      @Nullable Indexing indexing,
      long offset,
      Assignment open) {}

  /**
   * What to do.
   *
   * @param domains the values of the domain for each pod that is to be released
   * @param held why each other waiting pod stays
   * @param unranked why the pods' labels were not followed, if they have any
   */
  public record Result(
      Map<Member, List<String>> domains,
      Map<Member, WaitingCondition> held,
      @Nullable String unranked) {}

  private static final Comparator<Assignment.Domain> BY_VALUES =
      Comparator.comparing(Assignment.Domain::values, Assignment.VALUE_ORDER);

  private final Assignment assignment;
  private final Predicate<List<String>> healthy;
  private final Map<Member, List<String>> domains = new LinkedHashMap<>();
  private final Map<Member, WaitingCondition> held = new LinkedHashMap<>();

  private RankAssigner(Assignment assignment, Predicate<List<String>> healthy) {
    this.assignment = assignment;
    this.healthy = healthy;
  }

  /**
   * Assigns a set's pods their domains. It never waits for pods that do not exist yet.
   *
   * @param members oldest first
   * @param healthy whether pods may be sent to a domain
   */
  public static Result of(Plan plan, List<Member> members, Predicate<List<String>> healthy) {
    RankAssigner seating = new RankAssigner(plan.assignment(), healthy);
    Indexing indexing =
        plan.indexing() != null || members.isEmpty()
            ? plan.indexing()
            : Ranks.detect(members.get(0).labels());
    boolean labelled =
        indexing != null
            && members.stream()
                .anyMatch(member -> member.labels().containsKey(indexing.indexLabel()));
    String unranked = indexing != null && labelled ? seating.byRank(plan, indexing, members) : null;
    if (!labelled || unranked != null) {
      seating.greedily(plan.open(), members);
    }
    return new Result(seating.domains, seating.held, unranked);
  }

  /** Returns why it placed nobody, if the ranks do not hold. */
  private @Nullable String byRank(Plan plan, Indexing indexing, List<Member> members) {
    NavigableMap<Long, List<String>> byFirstRank = new TreeMap<>();
    long total = 0;
    for (Assignment.Domain domain :
        plan.indexing() == null
            ? assignment.domains().stream().sorted(BY_VALUES).toList()
            : assignment.domains()) {
      byFirstRank.put(total, domain.values());
      total += domain.count();
    }
    Ranks.Reading reading = Ranks.read(indexing, plan.count(), total, plan.offset(), members);
    if (reading instanceof Ranks.Reading.Unranked unranked) {
      return unranked.cause();
    }
    List<List<String>> domains =
        ((Ranks.Reading.Ranked) reading)
            .ranks().stream()
                .map(rank -> requireNonNull(byFirstRank.floorEntry(rank)).getValue())
                .toList();
    for (int i = 0; i < members.size(); i++) {
      Member member = members.get(i);
      if (member.released() && !assignment.valuesIn(member.selector()).equals(domains.get(i))) {
        return member.pod().phrase() + " is already in another domain than its rank's";
      }
    }
    for (int i = 0; i < members.size(); i++) {
      if (members.get(i).ready()) {
        offer(members.get(i), domains.get(i));
      }
    }
    return null;
  }

  private void greedily(Assignment open, List<Member> members) {
    Map<List<String>, Long> room = new LinkedHashMap<>();
    open.domains().forEach(domain -> room.merge(domain.values(), (long) domain.count(), Long::sum));
    members.stream()
        .filter(Member::released)
        .forEach(
            member ->
                room.computeIfPresent(
                    assignment.valuesIn(member.selector()), (domain, left) -> left - 1));
    room.values().removeIf(left -> left <= 0);
    for (Member member : members.stream().filter(Member::ready).toList()) {
      Optional<List<String>> domain =
          room.keySet().stream().filter(values -> obstacle(member, values) == null).findFirst();
      if (domain.isPresent()) {
        domains.put(member, domain.get());
        room.computeIfPresent(domain.get(), (values, left) -> left == 1 ? null : left - 1);
      } else if (room.isEmpty()) {
        held.put(
            member,
            new WaitingCondition(
                "NoSlot",
                "every domain of the pod's set has all its pods; it takes the place of one that ends"));
      } else {
        offer(member, room.keySet().iterator().next());
      }
    }
  }

  private void offer(Member member, List<String> domain) {
    WaitingCondition obstacle = obstacle(member, domain);
    if (obstacle == null) {
      domains.put(member, domain);
    } else {
      held.put(member, obstacle);
    }
  }

  private @Nullable WaitingCondition obstacle(Member member, List<String> domain) {
    if (!healthy.test(domain)) {
      return new WaitingCondition(
          "HostFailed",
          "its domain, " + String.join("/", domain) + ", has failed and has yet to be replaced");
    }
    for (int level = 0; level < domain.size(); level++) {
      String key = assignment.levels().get(level);
      String own = member.selector().get(key);
      // The API server refuses to change a value that a selector already has.
      if (own != null && !own.equals(domain.get(level))) {
        return new WaitingCondition(
            "SelectorConflict",
            "its node selector has %s=%s, and its domain needs %s"
                .formatted(key, own, domain.get(level)));
      }
    }
    return null;
  }
}
