package dev.berth.intake;

import dev.berth.core.facts.Fact;
import dev.berth.core.facts.ObjectKind;
import dev.berth.kube.ApiType;
import dev.berth.kube.Fields;
import dev.berth.kube.KubeApi;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A kind whose CRD may be absent, or come and go. Its objects are watched while it is served. */
final class CustomKind implements Source {
  /**
   * How one kind is watched.
   *
   * @param olderVersions the versions to fall back on, if that of its type is not served
   * @param essential whether nothing may be decided while its objects cannot be listed
   * @param whenKnown a fact to send once all its objects are known, or that there can be none
   * @param whenServed a fact to send while it is served
   */
  record Plan(
      ApiType type,
      Function<GenericKubernetesResource, Fact> toFact,
      boolean essential,
      @Nullable Fact whenKnown,
      @Nullable Fact whenServed,
      List<String> olderVersions) {
    static Plan essential(ObjectKind kind, Function<GenericKubernetesResource, Fact> toFact) {
      return new Plan(ApiType.of(kind), toFact, true, null, null, List.of());
    }

    static Plan optional(
        ApiType type, Function<GenericKubernetesResource, Fact> toFact, String... olderVersions) {
      return new Plan(type, toFact, false, null, null, List.of(olderVersions));
    }

    Plan marking(@Nullable Fact known, @Nullable Fact served) {
      return new Plan(type, toFact, essential, known, served, olderVersions);
    }
  }

  private final Plan plan;
  private final KubernetesClient client;
  private final Watch.Loop loop;
  private final Inbox inbox;
  private final Watch<CustomResourceDefinition, String> definition;
  private final AtomicReference<@Nullable Watch<GenericKubernetesResource, Fact>> objects =
      new AtomicReference<>();
  private final Set<String> uids = new HashSet<>();

  CustomKind(Plan plan, KubernetesClient client, Watch.Loop loop, Inbox inbox) {
    this.plan = plan;
    this.client = client;
    this.loop = loop;
    this.inbox = inbox;
    definition =
        new Watch<>(
            new Watch.Kind<>(
                "the CRD " + plan.type().crdName(),
                client
                    .resources(CustomResourceDefinition.class)
                    .withField("metadata.name", plan.type().crdName()),
                CustomResourceDefinition::new),
            this::servedVersion,
            new Definitions(),
            loop);
  }

  @Override
  public void start() {
    definition.start();
  }

  @Override
  public void stop() {
    definition.stop();
    current().ifPresent(Watch::stop);
  }

  @Override
  public boolean listing() {
    return definition.listing()
        || current().filter(this::matters).map(Watch::listing).orElse(false);
  }

  @Override
  public Optional<String> problem() {
    return definition.problem().or(() -> current().filter(this::matters).flatMap(Watch::problem));
  }

  /** A kind that is not followed yet will be listed, which is a live read too. */
  @Override
  public Future<?> catchUp(KubeApi api) {
    return current().<Future<?>>map(watch -> watch.catchUp(api)).orElse(Future.succeededFuture());
  }

  /** A broken KubeVirt must not stop pods from being placed. */
  private boolean matters(Watch<?, ?> watch) {
    return plan.essential() || !watch.failing();
  }

  private Optional<Watch<GenericKubernetesResource, Fact>> current() {
    return Optional.ofNullable(objects.get());
  }

  /** The version to watch, or empty if there is none. */
  private String servedVersion(CustomResourceDefinition crd) {
    boolean established =
        crd.getStatus() != null
            && Fields.list(crd.getStatus().getConditions()).stream()
                .anyMatch(c -> "Established".equals(c.getType()) && "True".equals(c.getStatus()));
    return Stream.concat(Stream.of(plan.type().version()), plan.olderVersions().stream())
        .filter(
            name ->
                established
                    && crd.getSpec().getVersions().stream()
                        .anyMatch(
                            v -> name.equals(v.getName()) && Boolean.TRUE.equals(v.getServed())))
        .findFirst()
        .orElse("");
  }

  private void follow(String version) {
    ApiType type = plan.type().in(version);
    Watch<GenericKubernetesResource, Fact> watch =
        new Watch<>(
            Watch.Kind.untyped(client, type).decidedOn(plan.essential() ? type : null),
            plan.toFact(),
            new Instances(),
            loop);
    objects.set(watch);
    mark(plan.whenKnown(), false);
    mark(plan.whenServed(), true);
    loop.offLoop(watch::start);
  }

  /**
   * The API server deletes a CRD only after its objects, whose ends the watch may not have shown
   * yet.
   */
  private void abandon() {
    Watch<?, ?> watch = objects.getAndSet(null);
    if (watch != null) {
      watch.mute();
      loop.offLoop(watch::stop);
    }
    uids.forEach(uid -> inbox.gone(uid, null));
    uids.clear();
    mark(plan.whenServed(), false);
    mark(plan.whenKnown(), true);
  }

  private void mark(@Nullable Fact marker, boolean holds) {
    if (marker != null && holds) {
      inbox.seen(marker);
    } else if (marker != null) {
      inbox.gone(marker.uid(), null);
    }
  }

  private final class Definitions implements Target<String> {
    /** After a relist, a CRD that was made again is reported before the end of the old one. */
    private boolean servedSinceList;

    private boolean exists;
    private String followed = "";

    @Override
    public void seen(String version) {
      exists = true;
      servedSinceList = !version.isEmpty();
      if (!version.isEmpty() && !version.equals(followed)) {
        abandon();
        follow(version);
        followed = version;
      }
    }

    @Override
    public void gone(String uid, @Nullable String last) {
      if (last != null || !servedSinceList) {
        exists = false;
        followed = "";
        abandon();
      }
    }

    @Override
    public void beforeList() {
      servedSinceList = false;
    }

    @Override
    public void listed() {
      if (!exists) {
        mark(plan.whenKnown(), true);
      }
    }
  }

  private final class Instances implements Target<Fact> {
    @Override
    public void seen(Fact fact) {
      uids.add(fact.uid());
      inbox.seen(fact);
    }

    @Override
    public void gone(String uid, @Nullable Fact last) {
      uids.remove(uid);
      inbox.gone(uid, last);
    }

    @Override
    public void listed() {
      mark(plan.whenKnown(), true);
    }
  }
}
