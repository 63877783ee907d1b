package dev.berth.core.topology;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Spreads a need over a list of domains that can hold it. */
final class Fill {
  /** What one domain gets, in its units. */
  record Part(Domain domain, long units, boolean leader) {}

  private Fill() {}

  /** The domain with the fewest units that covers the need. */
  static Optional<Domain> tightest(List<Domain> domains, long need, boolean withLeader) {
    return domains.stream()
        .filter(domain -> domain.usable(withLeader) >= need)
        .min(
            Comparator.comparingLong((Domain domain) -> domain.usable(withLeader))
                .thenComparing(Domain.MOST_UNITS));
  }

  /** Whether the list can hold the need at all. */
  static boolean covers(List<Domain> domains, long need, boolean withLeader) {
    return withLeader ? forLeader(domains, need).isPresent() : total(domains) >= need;
  }

  /** Takes as few domains as it can: the largest ones whole, and the tightest for what is left. */
  static List<Part> fewest(List<Domain> domains, long need, boolean withLeader) {
    List<Domain> left = new ArrayList<>(domains);
    left.sort(Domain.MOST_UNITS);
    List<Part> parts = new ArrayList<>();
    long rest = need;
    if (withLeader) {
      Domain first = tightest(left, need, true).or(() -> forLeader(domains, need)).orElseThrow();
      parts.add(new Part(first, Math.min(first.usable(true), need), true));
      rest -= parts.get(0).units();
      left.removeIf(domain -> domain.path().equals(first.path()));
    }
    for (int next = 0; rest > 0; next++) {
      Domain domain = left.get(next);
      if (domain.units() >= rest) {
        domain = tightest(left.subList(next, left.size()), rest, false).orElseThrow();
      }
      parts.add(new Part(domain, Math.min(domain.units(), rest), false));
      rest -= domain.units();
    }
    return parts;
  }

  /** Uses up the smallest gaps first, which leaves the large ones for sets that need them. */
  static List<Part> smallestFirst(List<Domain> domains, long need) {
    List<Part> parts = new ArrayList<>();
    long rest = need;
    for (Domain domain :
        domains.stream().filter(each -> each.units() > 0).sorted(Domain.FEWEST_UNITS).toList()) {
      if (rest > 0) {
        parts.add(new Part(domain, Math.min(domain.units(), rest), false));
        rest -= domain.units();
      }
    }
    return parts;
  }

  static long total(List<Domain> domains) {
    return domains.stream().mapToLong(Domain::units).sum();
  }

  /** The largest domain that can place the leader and leave the list enough units. */
  private static Optional<Domain> forLeader(List<Domain> domains, long need) {
    long spare = total(domains) - need;
    return domains.stream()
        .filter(domain -> domain.leaderCost().orElse(Long.MAX_VALUE) <= spare)
        .min(Domain.MOST_UNITS);
  }
}
