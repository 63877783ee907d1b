package dev.berth.kube.manifests;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.Fact;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.core.model.pod.ObservedPod;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.kube.convert.AutomaticGangs;
import dev.berth.kube.convert.GangMarking;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSharing;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSchedulingGate;
import java.util.Collection;
import java.util.List;

/** Pods as they would be with Berth in their way. It changes the objects that it is given. */
public final class AsIf {
  private AsIf() {}

  /**
   * The fact of a pod that Berth did not gate: waiting until it has a node, and from then on
   * charged as if Berth had released it. Its wish follows, if it has one.
   */
  public static List<Fact> observed(Pod pod, Settings settings) {
    PodSeen real = PodFacts.seen(stockScheduled(pod, settings));
    Scheduling scheduling = real.pod().scheduling();
    if (!wouldGate(pod, real.pod(), settings.gpuResources(), settings)
        || settings.exempts(real.pod().ref().namespace())
        || real.pod().finished()
        || scheduling.gated()
        || scheduling.release() != null) {
      return List.of(real);
    }
    PodSeen released = null;
    if (scheduling.node() != null) {
      pod.getMetadata().getAnnotations().put(Names.NODE, scheduling.node());
      released = PodFacts.seen(pod);
    }
    pod.getSpec().setNodeName(null);
    pod.setStatus(null);
    adopt(pod, settings);
    gate(pod);
    PodSeen gated = PodFacts.seen(pod);
    return List.of(released == null ? gated : released, new ObservedPod(gated));
  }

  /** Gives a pod the one name by which facts know the stock scheduler. */
  public static Pod stockScheduled(Pod pod, Settings settings) {
    if (settings.isStockScheduler(pod.getSpec().getSchedulerName())) {
      pod.getSpec().setSchedulerName(Scheduling.DEFAULT_SCHEDULER);
    }
    return pod;
  }

  /**
   * Gives a pod of a stock or an adopted scheduler the default one's name, and puts it into its
   * owner's gang if that is automatic.
   */
  public static void adopt(Pod pod, Settings settings) {
    if (new AutomaticGangs(settings).includes(pod)) {
      pod.getMetadata().getAnnotations().put(GangNames.AUTOMATIC, "true");
    }
    stockScheduled(pod, settings);
    if (settings.adoptSchedulers().contains(Fields.text(pod.getSpec().getSchedulerName()))) {
      pod.getSpec().setSchedulerName(Scheduling.DEFAULT_SCHEDULER);
    }
  }

  static boolean wouldGate(
      Pod pod, PodFact fact, Collection<String> gpuResources, Settings settings) {
    return usesGpus(fact, gpuResources)
        || (settings.readsDra() && PodClaims.asks(pod))
        || (fact.scheduling().isNative() && GangMarking.asks(pod));
  }

  public static boolean usesGpus(PodFact pod, Collection<String> gpuResources) {
    return pod.demand().share() != null
        || pod.sharing().invalid() != null
        || !pod.use().isEmpty()
        || gpuResources.stream().anyMatch(resource -> pod.demand().requests().get(resource) > 0);
  }

  /** Does what the webhook does, as far as a decision depends on it. */
  static void gate(Pod pod) {
    PodFact asked = PodFacts.of(pod);
    if (!asked.scheduling().gated()) {
      pod.getSpec().getSchedulingGates().add(new PodSchedulingGate(Names.GATE));
      pod.getMetadata().getLabels().keySet().removeIf(PodSharing::isGroupLabel);
    }
    if (asked.demand().share() != null) {
      pod.getMetadata().getAnnotations().putIfAbsent(KaiNames.SHARED_MAP, asked.uid());
      io.fabric8.kubernetes.api.model.Toleration toleration =
          DocumentFacts.as(
              Selectors.toJson(Toleration.OF_GPU_TAINT),
              io.fabric8.kubernetes.api.model.Toleration.class);
      if (!asked.scheduling().gated()) {
        pod.getSpec().getTolerations().add(toleration);
      }
    }
  }
}
