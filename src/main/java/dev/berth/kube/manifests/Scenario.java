package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNullElse;

import dev.berth.config.Durations;
import dev.berth.config.Settings;
import dev.berth.core.explain.BudgetForecast;
import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.explain.DryRun;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Owner;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.NamespaceFact;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.report.Forecast;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import dev.berth.kube.kinds.Kind;
import io.fabric8.kubernetes.api.model.Pod;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A cluster's facts, with what a user asks "what if" about: objects that are applied, and nodes
 * that are cordoned or gone.
 */
public final class Scenario {
  /** How much of the cluster is known. */
  public enum Reach {
    FILES,
    CLUSTER,
    ONE_NAMESPACE
  }

  private static final Pattern NAME = Pattern.compile("[a-z0-9]([-a-z0-9.]*[a-z0-9])?");

  private final Settings settings;
  private final Instant now;
  private final ScenarioFacts facts;
  private final NodeOutages outages;
  private final Map<String, Integer> priorities = new HashMap<>();

  /** The pods and workloads that are yet to be admitted. */
  private final List<Document> pods = new ArrayList<>();

  private final List<Document> workloads = new ArrayList<>();
  private final Forecast notes = Forecast.empty();
  private Reach reach = Reach.FILES;
  private String tenant = "";
  private boolean limited;
  private Runnable checkpoint = () -> {};

  public Scenario(List<Fact> existing, Settings settings, Instant now) {
    this.settings = settings;
    this.now = now;
    facts = new ScenarioFacts(now);
    outages = new NodeOutages(facts, settings, notes);
    existing.forEach(facts::put);
  }

  /**
   * Says that the facts are those of a live cluster: of this namespace alone, or with none, all of
   * them.
   */
  public Scenario live(String namespace) {
    reach = namespace.isEmpty() ? Reach.CLUSTER : Reach.ONE_NAMESPACE;
    tenant = namespace;
    return this;
  }

  /** Refuses any question that is not answered this long from now. */
  public Scenario within(Duration limit) {
    limited = true;
    long deadline = System.nanoTime() + limit.toNanos();
    checkpoint =
        () -> {
          if (System.nanoTime() - deadline > 0) {
            throw new InputException(
                "this takes longer than the limit of "
                    + Durations.format(limit)
                    + "; ask about less, or use the command line");
          }
        };
    return this;
  }

  /**
   * Takes in an object of a listing or of a file. One with no uid is new, or replaces the one of
   * its name.
   */
  public void add(Document document, String defaultNamespace) {
    boolean isNew = document.uid().isEmpty();
    ApiType type = prepare(document, defaultNamespace);
    boolean makesPods = Expansion.makesPods(document) || VmPods.isVm(document);
    if (document.kind().equals(DocumentFacts.PRIORITY_CLASS.kind())) {
      int value = Trees.integer(document.json().getValue("value")).orElse(0);
      priorities.put(document.key().name(), value);
      if (Boolean.TRUE.equals(document.json().getValue("globalDefault"))) {
        priorities.put("", value);
      }
    } else if (makesPods && isNew) {
      workloads.add(document);
    } else if (Kind.POD.type().equals(type) && isNew) {
      pods.add(document);
    } else if (Kind.POD.type().equals(type)) {
      facts.put(
          DocumentFacts.reading(
              document, () -> existing(DocumentFacts.as(document.json(), Pod.class))));
      outages.remember(document);
    } else if (type != null) {
      put(
          DocumentFacts.fact(
              isNew && type.equals(Kind.NODE.type())
                  ? DocumentFacts.reading(document, () -> ScenarioFacts.asJoined(document))
                  : document),
          document);
    } else if (isNew) {
      notes.ignored().add(document.item("", "", "its kind is not one that a plan looks into"));
    }
    // A listing has a workload beside its pods, or beside none because it is over.
    if (reach == Reach.FILES
        && !isNew
        && Expansion.makesPods(document)
        && Trees.fields(Trees.at(document.json(), "status")).isEmpty()) {
      workloads.add(document);
    }
  }

  /**
   * Takes in an object as {@code kubectl apply} would: one that exists is updated, whatever its
   * uid.
   */
  public void apply(Document document, String defaultNamespace) {
    DocumentFacts.reading(
        document,
        () ->
            document
                .metadata()
                .fieldNames()
                .removeAll(List.of("uid", "resourceVersion", "creationTimestamp")));
    if (!document.kind().equals(Kind.NODE.type().kind())) {
      document.json().remove("status");
    }
    ApiType type = DocumentFacts.of(document);
    boolean namespaced = type == null ? Expansion.makesPods(document) : type.namespaced();
    String namespace =
        requireNonNullElse(Fields.nonEmpty(document.key().namespace()), defaultNamespace);
    if (reach == Reach.ONE_NAMESPACE && (namespaced ? !namespace.equals(tenant) : type != null)) {
      notes.unknown().add(document.item("", "", "it is outside the namespace " + tenant));
    } else if (reach == Reach.CLUSTER
        && namespaced
        && facts.all(NamespaceFact.class).noneMatch(each -> each.name().equals(namespace))) {
      refuse(document, defaultNamespace, "there is no namespace " + namespace);
    } else {
      add(document, defaultNamespace);
    }
  }

  /** Notes an object that the API server would not take. */
  public void refuse(Document document, String defaultNamespace, String why) {
    prepare(document, defaultNamespace);
    notes.refused().add(document.item("", "", why));
  }

  public Reach reach() {
    return reach;
  }

  public void cordon(String name) {
    outages.cordon(known(name));
  }

  /** Takes a node away with its pods. Those that a controller would make again come back gated. */
  public void remove(String name) {
    pods.addAll(outages.remove(known(name)));
  }

  /** The facts so far, with no new pods. */
  public ClusterSnapshot survey() {
    return new ClusterSnapshot(facts.list(), settings.rules(), settings::policy, now, checkpoint);
  }

  public Forecast forecast() {
    Set<String> running =
        facts
            .all(PodSeen.class)
            .flatMap(seen -> Stream.ofNullable(seen.pod().controller()))
            .map(Owner::uid)
            .collect(Collectors.toSet());
    Arrivals arrivals =
        new Arrivals(
            facts, new Admission(facts, settings, reach, priorities), notes, reach != Reach.FILES);
    pods.forEach(arrivals::pod);
    for (Document workload : workloads) {
      if (!running.contains(workload.uid())) {
        DocumentFacts.reading(
            workload,
            () -> {
              arrivals.workload(workload);
              return workload;
            });
      }
    }
    if (reach == Reach.ONE_NAMESPACE) {
      return BudgetForecast.of(
              survey(), tenant, uid -> uid.startsWith(ScenarioFacts.NEW), arrivals.freed)
          .and(notes);
    }
    ClusterSnapshot snapshot = survey();
    Forecast forecast = new DryRun(snapshot, outages.span()).forecast(outages.formerNodes);
    outages.noteWhatStays(snapshot, forecast);
    return forecast.and(notes);
  }

  /** Returns its type, if Berth reads it. */
  private @Nullable ApiType prepare(Document document, String defaultNamespace) {
    Optional<String> costly =
        limited
            ? DocumentFacts.reading(document, () -> CostlySelectors.in(document))
            : Optional.empty();
    if (costly.isPresent()) {
      throw document.error(
          "has a selector with "
              + costly.get()
              + ", whose cost is not bounded here; use the command line");
    }
    ApiType type = DocumentFacts.of(document);
    boolean isNew = document.uid().isEmpty();
    DocumentFacts.reading(
        document,
        () -> facts.stamp(document, type == null || type.namespaced() ? defaultNamespace : ""));
    if (isNew
        && (type != null || Expansion.makesPods(document))
        && !NAME.matcher(document.key().name()).matches()) {
      throw document.error(
          "a name has only lower-case letters, digits, - and ., and starts and ends with a letter or a digit");
    }
    return type;
  }

  /** What is bound stays so when its manifest is applied again. */
  private void put(Fact fact, Document document) {
    boolean update = reach != Reach.FILES && fact.uid().startsWith(ScenarioFacts.NEW);
    if (update
        && fact instanceof ClaimFact claim
        && facts.namesake(fact).orElse(null) instanceof ClaimFact present
        && (present.count() != claim.count() || !present.className().equals(claim.className()))) {
      notes
          .refused()
          .add(
              document.item(
                  "", "", "it exists, and a claim's spec cannot change; make a new claim"));
    } else if (!(update
        && fact instanceof VolumeClaimFact volume
        && facts.all(VolumeClaimFact.class).anyMatch(each -> each.key().equals(volume.key())))) {
      facts.put(fact);
    }
  }

  private NodeFact known(String node) {
    if (reach == Reach.ONE_NAMESPACE) {
      throw new InputException("a question about a node needs the right to read the whole cluster");
    }
    return facts.node(node);
  }

  private Fact existing(Pod pod) {
    return settings.observes()
        ? AsIf.observed(pod, settings).get(0)
        : PodFacts.seen(AsIf.stockScheduled(pod, settings));
  }
}
