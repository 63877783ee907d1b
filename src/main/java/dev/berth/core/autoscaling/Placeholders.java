package dev.berth.core.autoscaling;

import static java.util.Objects.requireNonNull;

import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outbox;
import dev.berth.core.commands.Placeholder;
import dev.berth.core.model.Change;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.PlaceholderMarks;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.planning.ScaleUpDemand;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Keeps the placeholder pods equal to those that are wanted. */
final class Placeholders {
  final PacedWrites writes;
  private final Outbox outbox;
  private final Map<String, PodSeen> seen = new HashMap<>();
  private Map<Placeholder, Bundle> wanted = new LinkedHashMap<>();

  Placeholders(PacedWrites writes, Outbox outbox) {
    this.writes = writes;
    this.outbox = outbox;
  }

  void apply(Change change, PodSeen pod) {
    Ref ref = pod.pod().ref();
    String node = pod.pod().scheduling().node();
    if (node != null && !change.gone() && !isBound(seen.get(ref.name()))) {
      outbox.warn(
          ref,
          Command.Announce.PLACEHOLDER_BOUND,
          "A placeholder was bound to node "
              + node
              + ", and is deleted. No scheduler may take the pods that name the scheduler berth-placeholder");
    }
    change.applyTo(seen, ref.name(), pod);
  }

  /** One placeholder of each waiter that has any, by the waiter's uid. */
  Map<String, PlaceholderMarks> byWaiter() {
    return seen.values().stream()
        .map(pod -> requireNonNull(pod.placeholder()))
        .collect(
            Collectors.toMap(
                PlaceholderMarks::waiter,
                marks -> marks,
                BinaryOperator.maxBy(Comparator.comparing(PlaceholderMarks::askedAt))));
  }

  int size() {
    return seen.size();
  }

  void want(Map<Placeholder, Bundle> placeholders) {
    wanted = placeholders;
    Map<String, Command.ForAutoscaling> recent = writes.recent();
    Set<String> unwanted = new TreeSet<>(seen.keySet());
    recent.forEach(
        (name, command) -> {
          if (command instanceof Command.PutPlaceholder) {
            unwanted.add(name);
          }
        });
    for (Placeholder placeholder : wanted.keySet()) {
      String name = placeholder.name();
      unwanted.remove(name);
      if (!isMet(placeholder, seen.get(name))) {
        writes.send(name, new Command.PutPlaceholder(placeholder));
      }
    }
    for (String name : unwanted) {
      writes.send(
          name,
          recent.get(name) instanceof Command.DeletePlaceholder again
              ? again
              : new Command.DeletePlaceholder(name, false));
    }
    writes.sweep();
  }

  /** Deletes the placeholders of the waiters that have been placed since the last review. */
  void withdrawPlaced() {
    Map<ScaleUp, Boolean> waits = new HashMap<>();
    for (Iterator<Map.Entry<Placeholder, Bundle>> all = wanted.entrySet().iterator();
        all.hasNext(); ) {
      Map.Entry<Placeholder, Bundle> each = all.next();
      if (!each.getValue().waiters.stream()
          .allMatch(
              waiter ->
                  waits.computeIfAbsent(
                      waiter,
                      same -> waiter.demand.progress().get() == ScaleUpDemand.Progress.WAITING))) {
        String name = each.getKey().name();
        writes.send(name, new Command.DeletePlaceholder(name, true));
        all.remove();
      }
    }
  }

  private static boolean isMet(Placeholder placeholder, @Nullable PodSeen pod) {
    PlaceholderMarks marks = pod == null ? null : pod.placeholder();
    return marks != null && marks.unschedulable() && !isBound(pod) && placeholder.isMetBy(marks);
  }

  private static boolean isBound(@Nullable PodSeen pod) {
    return pod != null && pod.pod().scheduling().node() != null;
  }
}
