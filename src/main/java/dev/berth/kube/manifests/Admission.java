package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNullElse;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.model.cluster.BudgetFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.report.Forecast;
import dev.berth.core.report.Use;
import dev.berth.kube.convert.AutomaticGangs;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.ReleaseJson;
import dev.berth.kube.devices.PodClaims;
import dev.berth.kube.json.Fields;
import dev.berth.kube.kinds.PodTemplates;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Does to a scenario's new pods what the API server and Berth's webhook would. */
final class Admission {
  /**
   * One new pod.
   *
   * @param refusal why it would not be created; else empty
   * @param leftAlone why Berth would not place it; else empty
   */
  record Admitted(PodSeen seen, String refusal, String leftAlone) {
    PodFact pod() {
      return seen.pod();
    }

    Forecast.Item item(String reason, String message) {
      return Forecast.Item.of(
          Use.POD, pod().ref().key(), Fields.text(pod().scheduling().node()), reason, message);
    }
  }

  private final ScenarioFacts facts;
  private final Settings settings;
  private final Scenario.Reach reach;
  private final Map<String, Integer> priorities;
  private final List<String> gpuResources;
  private final Set<String> budgeted;

  /** The priority of pods that name no PriorityClass is under the empty name. */
  Admission(
      ScenarioFacts facts,
      Settings settings,
      Scenario.Reach reach,
      Map<String, Integer> priorities) {
    this.facts = facts;
    this.settings = settings;
    this.reach = reach;
    this.priorities = priorities;
    gpuResources = facts.gpuResources(settings);
    budgeted =
        facts.all(BudgetFact.class).map(budget -> budget.spec().name()).collect(Collectors.toSet());
  }

  Admitted admit(Document document) {
    return DocumentFacts.reading(document, () -> read(document));
  }

  private Admitted read(Document document) {
    document.metadata().remove("uid");
    document.metadata().remove("creationTimestamp");
    ReleaseJson.remove(document.json());
    facts.stamp(document, document.key().namespace());
    Pod pod = DocumentFacts.as(document.json(), Pod.class);
    pod.setStatus(null);
    Optional<String> refusal =
        PodRefusals.ofApiServer(document, pod).or(() -> prioritise(document, pod));
    AsIf.adopt(pod, settings);
    PodFact asked = PodFacts.of(pod);
    String namespace = asked.ref().namespace();
    boolean berths =
        AsIf.wouldGate(pod, asked, gpuResources, settings)
            || (asked.vmi() != null
                && pod.getMetadata().getAnnotations().containsKey(Names.CLAIMS));
    boolean hasNode = asked.scheduling().node() != null;
    // Files alone may describe pods that are there already.
    if (reach != Scenario.Reach.FILES && !settings.exempts(namespace)) {
      refusal =
          refusal
              .or(() -> PodRefusals.ofWebhook(pod, asked.use(), settings))
              .or(
                  () ->
                      Optional.of(PodRefusals.BYPASSES_BUDGET)
                          .filter(
                              any ->
                                  berths
                                      && hasNode
                                      && (budgeted.contains(namespace)
                                          || !settings.budgets().defaultLimits().isEmpty())));
    }
    String leftAlone = "";
    if (hasNode || settings.exempts(namespace) || !berths) {
      leftAlone =
          berths
              ? "it is counted, and Berth does not place it"
              : PodClaims.asks(pod) && !settings.readsDra()
                  ? "its DRA devices are not counted, since gpuDrivers is empty"
                  : "it asks for no GPU, so the scheduler places it";
    } else {
      AsIf.gate(pod);
    }
    PodSeen seen = PodFacts.seen(pod);
    PodFact admitted =
        seen.pod()
            .as(
                seen.pod().holder(),
                facts.defaults.of(PodTemplates.of(pod, seen.pod(), List.of())));
    return new Admitted(
        new PodSeen(admitted, seen.version(), seen.waiting(), seen.hold(), seen.misplaced(), false),
        refusal.orElse(""),
        leftAlone);
  }

  /** Returns why that cannot be done. A tenant may not list PriorityClasses. */
  private Optional<String> prioritise(Document document, Pod pod) {
    PodSpec spec = pod.getSpec();
    String label = pod.getMetadata().getLabels().getOrDefault(KaiNames.PRIORITY_CLASS, "");
    if (!label.isEmpty()
        && priorities.containsKey(label)
        && new AutomaticGangs(settings).isAdoptedFromKai(pod)) {
      spec.setPriorityClassName(label);
    }
    String name = Fields.text(spec.getPriorityClassName());
    boolean unknown =
        spec.getPriority() == null && !name.isEmpty() && !priorities.containsKey(name);
    if (unknown && reach == Scenario.Reach.FILES) {
      throw document.error("the PriorityClass " + name + " is not known; add it to the input");
    }
    spec.setPriority(requireNonNullElse(spec.getPriority(), priorities.getOrDefault(name, 0)));
    return Optional.of("there is no PriorityClass " + name)
        .filter(any -> unknown && reach == Scenario.Reach.CLUSTER);
  }
}
