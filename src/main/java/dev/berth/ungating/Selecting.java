package dev.berth.ungating;

import dev.berth.api.KueueNames;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.KueueMarks;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.Call;
import io.vertx.core.json.JsonObject;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Kueue's topology gate: one write gives the pod its domain as a node selector, and removes the
 * gate.
 */
record Selecting(Command.AssignDomain seat) implements Passage {
  @Override
  public Ref pod() {
    return seat.pod().ref();
  }

  @Override
  public String gate() {
    return KueueNames.GATE;
  }

  @Override
  public String version() {
    return seat.version();
  }

  @Override
  public Call patch(String version, int term) {
    return ungate(version, term, new JsonObject(), JsonObject.of("nodeSelector", seat.selector()));
  }

  @Override
  public Outcome written() {
    return new Outcome.DomainAssigned(pod().uid(), seat.selector(), null);
  }

  /** A live Kueue may have been first, and its choice then stands. */
  @Override
  public @Nullable Outcome judge(Optional<PodFact> live) {
    KueueMarks marks = live.map(PodFact::kueue).orElse(null);
    if (marks != null && !marks.gated()) {
      return new Outcome.DomainAssigned(pod().uid(), marks.nodeSelector(), null);
    }
    boolean same =
        live.filter(
                pod ->
                    !pod.terminating()
                        && Objects.equals(marks, seat.pod().kueue())
                        && pod.labels().equals(seat.pod().labels()))
            .isPresent();
    return same ? null : new Outcome.DomainAssigned(pod().uid(), null, null);
  }

  @Override
  public Outcome failed(String cause) {
    return new Outcome.DomainAssigned(pod().uid(), null, cause);
  }

  @Override
  public String destination() {
    return "domain " + new TreeMap<>(seat.selector());
  }
}
