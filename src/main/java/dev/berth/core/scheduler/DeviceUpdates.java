package dev.berth.core.scheduler;

import dev.berth.core.dra.DeviceCatalog;
import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.dra.Published;
import dev.berth.core.dra.Selections;
import dev.berth.core.filter.Cluster;
import dev.berth.core.gangs.GangCache;
import dev.berth.core.ledger.NodeState;
import dev.berth.core.model.Change;
import dev.berth.core.model.Sums;
import dev.berth.core.model.device.ClaimTemplateFact;
import dev.berth.core.model.device.ResourceClaimFact;
import dev.berth.core.pods.Pods;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Passes on what changes in Dynamic Resource Allocation: to the nodes, the pods and the gangs. */
public final class DeviceUpdates {
  private final Cluster cluster;
  private final DeviceCatalog catalog;
  private final Pods pods;
  private final GangCache gangs;
  private final StatusReports reports;
  private final Consumer<String> nodeChanged;
  private final Set<String> answered = new LinkedHashSet<>();
  private long revision;

  DeviceUpdates(
      Cluster cluster,
      Pods pods,
      GangCache gangs,
      StatusReports reports,
      Consumer<String> nodeChanged) {
    this.cluster = cluster;
    this.pods = pods;
    this.gangs = gangs;
    this.reports = reports;
    this.nodeChanged = nodeChanged;
    catalog = cluster.devices();
  }

  void apply(Change change) {
    if (!catalog.enabled()) {
      return;
    }
    if (change.fact() instanceof ResourceClaimFact claim) {
      pods.devices().apply(change, claim);
    } else if (change.fact() instanceof ClaimTemplateFact template) {
      pods.devices().apply(change, template);
      gangs.touchPending();
    } else {
      catalog.apply(change);
    }
  }

  /** The selectors to be run, where the settings leave that to the caller. */
  public List<Selections.Question> takeQuestions() {
    return catalog.selections().takeQuestions();
  }

  public void answer(Selections.Question question, List<DeviceSelectors.Verdict> verdicts) {
    Stream.ofNullable(catalog.answer(question, verdicts)).forEach(answered::add);
  }

  /**
   * Applies what follows from the changes so far. While it returns false, nothing may be decided.
   */
  public boolean catchUp() {
    if (!catalog.enabled()) {
      return true;
    }
    if (!catalog.refresh()) {
      return false;
    }
    List<String> completed = catalog.selections().takeCompleted();
    completed.forEach(pods.devices()::selectorHasRun);
    if (revision != catalog.revision() || !completed.isEmpty()) {
      gangs.touchPending();
    }
    if (revision != catalog.revision()) {
      revision = catalog.revision();
      reports.deviceClassesChanged();
      pods.devices().classesChanged();
    }
    List<String> stale =
        catalog.takeStale(() -> cluster.nodes().stream().map(NodeState::name).toList());
    stale.forEach(
        name -> update(name, node -> catalog.publish(node.node(), cluster.pricing()::isGpu)));
    Sums.take(answered).forEach(name -> update(name, NodeState::published));
    if (!stale.isEmpty()) {
      pods.devices().slicesChanged();
    }
    pods.followClaims();
    return true;
  }

  private void update(String name, Function<NodeState, @Nullable Published> devices) {
    NodeState node = cluster.node(name);
    Published now = node == null ? null : devices.apply(node);
    if (node != null && (now != null || node.published() != null)) {
      cluster.ledger().publish(node, now);
      cluster.classes().assign(name);
      nodeChanged.accept(name);
    }
  }
}
