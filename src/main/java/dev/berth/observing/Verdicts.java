package dev.berth.observing;

import dev.berth.bus.Observation;
import dev.berth.config.Settings;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.explain.DryRun;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Reason;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.pod.ObservedPod;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Forecast;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Rehearses the pods that have arrived since the last look, on the cluster as it is without them.
 */
final class Verdicts {
  private static final String PLACED = "Placed";
  private static final Set<String> PASSING =
      Set.of(Reason.GANG_INCOMPLETE.label(), Reason.OWNER_NOT_READY.label());

  private final Settings settings;

  /** The pods that have a node and have had their verdict, or had the node before Berth started. */
  private final Set<String> judged = new HashSet<>();

  /** By object, the verdict that was last told. */
  private Map<String, String> told = Map.of();

  private boolean started;

  Verdicts(Settings settings) {
    this.settings = settings;
  }

  /** The verdicts that are new or have changed. It blocks. */
  List<Observation> on(List<Fact> facts, Instant now) {
    Map<String, Fact> byUid = new LinkedHashMap<>();
    facts.forEach(fact -> byUid.put(fact.uid(), fact));
    judged.retainAll(byUid.keySet());
    Map<Key, PodFact> arrivals = new HashMap<>();
    for (Fact fact : facts) {
      if (fact instanceof ObservedPod wish
          && !judged.contains(wish.gated().uid())
          && byUid.get(wish.gated().uid()) instanceof PodSeen real) {
        // One that was said to fit, and has started since, does not compete with later pods.
        if (real.pod().scheduling().node() == null
            || (started && !PLACED.equals(told.get(real.uid())))) {
          arrivals.put(real.pod().ref().key(), real.pod());
          byUid.put(real.uid(), wish.gated());
        } else {
          judged.add(real.uid());
        }
      }
    }
    started = true;
    if (arrivals.isEmpty() && facts.stream().noneMatch(ClaimFact.class::isInstance)) {
      return List.of();
    }
    ClusterSnapshot survey =
        new ClusterSnapshot(List.copyOf(byUid.values()), settings.rules(), settings::policy, now);
    return tell(new DryRun(survey, Duration.ZERO).forecast(Map.of()), arrivals);
  }

  private List<Observation> tell(Forecast forecast, Map<Key, PodFact> arrivals) {
    Map<String, String> latest = new HashMap<>();
    List<Observation> news = new ArrayList<>();
    for (Forecast.Item item :
        Stream.concat(forecast.placed().stream(), forecast.waiting().stream()).toList()) {
      Key key = new Key(item.namespace(), item.name());
      PodFact pod = item.kind().equals(ObjectKind.POD.noun()) ? arrivals.get(key) : null;
      String node = pod == null ? null : pod.scheduling().node();
      String verdict = forecastVerdict(item);
      String subject = item.kind() + " " + key;
      String id = pod == null ? subject : pod.uid();
      latest.put(id, verdict);
      if (!verdict.equals(told.get(id))) {
        String would =
            !verdict.equals(PLACED)
                ? "would wait: " + item.message() + victims(forecast, subject)
                : "would go to "
                    + (item.node().isEmpty() ? "its own scheduler" : "node " + item.node());
        news.add(
            new Observation(
                verdict, subject, would + (node == null ? "" : "; it has node " + node)));
      }
      if (node != null && !PASSING.contains(verdict)) {
        judged.add(id);
      }
    }
    told = latest;
    return news;
  }

  private static String victims(Forecast forecast, String waiter) {
    List<String> victims =
        forecast.evicted().stream()
            .filter(each -> each.waiter().equals(waiter))
            .map(each -> "pod %s/%s (%s)".formatted(each.namespace(), each.name(), each.cause()))
            .toList();
    return victims.isEmpty() ? "" : "; Berth would evict " + String.join(", ", victims);
  }

  private static String forecastVerdict(Forecast.Item item) {
    return item.reason().isEmpty() ? PLACED : item.reason();
  }
}
