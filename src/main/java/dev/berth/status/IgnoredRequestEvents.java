package dev.berth.status;

import dev.berth.core.commands.Command;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.pods.IgnoredRequests;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.calls.Events;
import dev.berth.kube.client.KubeApi;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * Records the Event {@code RequestIgnored} on pods, and once on the object that their user wrote.
 */
final class IgnoredRequestEvents {
  private static final int REMEMBERED = 1000;

  private record Told(String namespace, Owner owner, String message) {}

  private final WriteQueue queue;
  private final KubeApi api;

  /** Saves a read and a write for each further pod of one owner. */
  private final Set<Told> told = new LinkedHashSet<>();

  IgnoredRequestEvents(WriteQueue queue, KubeApi api) {
    this.queue = queue;
    this.api = api;
  }

  void record(Command.ReportIgnored report) {
    Ref pod = report.pod();
    if (pod != null) {
      record(report, new Owner("v1", "Pod", pod.name(), pod.uid()));
    }
    Owner owner = report.owner();
    if (owner != null && told.add(new Told(report.namespace(), owner, report.message()))) {
      if (told.size() > REMEMBERED) {
        told.remove(told.iterator().next());
      }
      Controllers.chain(report.namespace(), owner, api)
          .subscribe()
          .with(
              chain -> record(report, chain.get(chain.size() - 1).owner()),
              failure -> record(report, owner));
    }
  }

  private void record(Command.ReportIgnored report, Owner subject) {
    queue.put(
        new Write(
            "ignored/" + subject.uid() + "/" + report.message(),
            report.namespace() + "/" + subject.name(),
            false,
            Events.once(report.namespace(), subject, IgnoredRequests.REASON, report.message()),
            0));
  }
}
