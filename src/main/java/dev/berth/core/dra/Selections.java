package dev.berth.core.dra;

import dev.berth.core.dra.DeviceSelectors.Verdict;
import dev.berth.core.model.Sums;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.SliceFact;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What each selector says about the devices of each slice, and what has yet to be found out. */
public final class Selections {
  /** So many selectors that nothing uses any more may be remembered. */
  private static final int UNUSED = 200;

  /**
   * One selector, to be run on the devices of one slice.
   *
   * @param tenant null for that of a class, without which nothing is decided
   * @param first whether it is part of the selector's first run on all slices
   */
  public record Question(
      String expression, SliceFact slice, @Nullable String tenant, boolean first) {
    public List<Verdict> put(DeviceSelectors selectors) {
      List<Verdict> verdicts =
          slice.devices().stream().map(device -> selectors.test(expression, device)).toList();
      return verdicts.stream().distinct().count() == 1
          ? Collections.nCopies(verdicts.size(), verdicts.get(0))
          : verdicts;
    }
  }

  private static final class OfSlice {
    final Map<String, List<Verdict>> answers = new HashMap<>();
    final Set<String> asked = new HashSet<>();
    final Set<String> askedForClass = new HashSet<>();
  }

  private final @Nullable Supplier<DeviceSelectors> source;
  private @Nullable DeviceSelectors selectors;
  private final IdentityHashMap<SliceFact, OfSlice> slices = new IdentityHashMap<>();

  /** By selector, the namespace that was first seen to use it. */
  private final Map<String, String> tenants = new HashMap<>();

  /** By selector, how many answers its first run still lacks. */
  private final Map<String, Integer> missing = new HashMap<>();

  private final Set<String> completed = new LinkedHashSet<>();
  private final List<Question> open = new ArrayList<>();
  private int sweepAt = UNUSED;

  Selections(@Nullable Supplier<DeviceSelectors> source) {
    this.source = source;
  }

  /** One verdict for each device; null if the answer has yet to come. */
  @Nullable List<Verdict> of(String expression, SliceFact slice, boolean forClass) {
    OfSlice known = slices.computeIfAbsent(slice, unused -> new OfSlice());
    List<Verdict> verdicts = known.answers.get(expression);
    if (verdicts != null) {
      return verdicts;
    }
    Question question =
        new Question(
            expression, slice, forClass ? null : tenants.getOrDefault(expression, ""), false);
    if (source != null) {
      selectors = selectors == null ? source.get() : selectors;
      verdicts = question.put(selectors);
      known.answers.put(expression, verdicts);
    } else if ((forClass ? known.askedForClass : known.asked).add(expression)) {
      open.add(question);
    }
    return verdicts;
  }

  /** Whether a tenant's selector has been run on all slices once. If not, that is asked for. */
  boolean hasRun(String expression, Collection<SliceFact> all) {
    if (source == null && !missing.containsKey(expression)) {
      missing.put(expression, all.size());
      for (SliceFact slice : all) {
        slices.computeIfAbsent(slice, unused -> new OfSlice()).asked.add(expression);
        open.add(new Question(expression, slice, tenants.getOrDefault(expression, ""), true));
      }
    }
    return missing.getOrDefault(expression, 0) == 0;
  }

  public void note(DeviceAsk ask, String tenant) {
    ask.selectors().forEach(expression -> tenants.putIfAbsent(expression, tenant));
  }

  public List<Question> takeQuestions() {
    List<Question> taken = List.copyOf(open);
    open.clear();
    return taken;
  }

  void answer(Question question, List<Verdict> verdicts) {
    OfSlice known = slices.get(question.slice());
    if (known != null) {
      known.answers.put(question.expression(), verdicts);
    }
    if (question.first() && missing.merge(question.expression(), -1, Integer::sum) == 0) {
      completed.add(question.expression());
    }
  }

  /** The selectors whose first run has ended since the last call. */
  public List<String> takeCompleted() {
    return Sums.take(completed);
  }

  void forget(SliceFact slice) {
    slices.remove(slice);
  }

  /** Now and then drops the selectors that are no longer used. */
  void sweep(Supplier<Set<String>> inUse) {
    if (tenants.size() < sweepAt) {
      return;
    }
    Set<String> unused = new HashSet<>(tenants.keySet());
    unused.removeAll(inUse.get());
    unused.removeIf(expression -> missing.getOrDefault(expression, 0) > 0);
    tenants.keySet().removeAll(unused);
    missing.keySet().removeAll(unused);
    for (OfSlice known : slices.values()) {
      Stream.of(known.answers.keySet(), known.asked, known.askedForClass)
          .forEach(each -> each.removeAll(unused));
    }
    sweepAt = 2 * tenants.size() + UNUSED;
  }
}
