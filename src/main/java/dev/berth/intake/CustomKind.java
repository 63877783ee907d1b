package dev.berth.intake;

import dev.berth.bus.WatchProblem;
import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.kinds.Kind;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A kind whose CRD may be absent, or come and go. Its objects are watched while it is served. */
final class CustomKind<T extends HasMetadata> implements Source {

  /** When a fact about a whole kind holds. */
  enum While {
    /** All its objects are known, or there can be none. */
    KNOWN,
    SERVED,
    /** Its CRD is absent, or is being deleted. */
    MISSING
  }

  /** What matters of a CRD. The version is the one to watch, or empty if there is none. */
  private record Definition(String version, boolean terminating) {}

  private final Kind<T> kind;
  private final Map<While, Fact> markers;
  private final Loop loop;
  private final Target<Fact> facts;
  private final Runnable forgotten;
  private final Watch<GenericKubernetesResource, Definition> definition;
  private final Set<String> uids = new HashSet<>();
  private @Nullable Watch<T, Fact> objects;

  /** Watches nothing yet. {@code forgotten} runs when objects that may still exist are dropped. */
  CustomKind(
      Kind<T> kind, Map<While, Fact> markers, Loop loop, Target<Fact> facts, Runnable forgotten) {
    this.kind = kind;
    this.markers = markers;
    this.loop = loop;
    this.facts = facts;
    this.forgotten = forgotten;
    definition =
        new Watch<>(
            Watched.named(ApiType.CRD, new Key("", kind.type().crdName())),
            this::read,
            new Definitions(),
            loop);
  }

  @Override
  public void start() {
    definition.start();
    watch().ifPresent(Watch::start);
  }

  @Override
  public void stop() {
    definition.stop();
    watch().ifPresent(Watch::stop);
  }

  @Override
  public boolean current() {
    return definition.current() && (objects == null || objects.current() || !matters(objects));
  }

  @Override
  public Stream<WatchProblem> problems() {
    return Stream.concat(
        definition.problems(),
        watch().stream()
            .flatMap(
                watch ->
                    watch
                        .problems()
                        .map(
                            each ->
                                new WatchProblem(
                                    each.resource(), each.message(), matters(watch)))));
  }

  /** A kind that is not followed yet will be listed, which is a live read too. */
  @Override
  public Future<?> catchUp() {
    return objects == null ? Future.succeededFuture() : objects.catchUp();
  }

  /** A broken KubeVirt must not stop pods from being placed. */
  private boolean matters(Watch<?, ?> watch) {
    return essential() || !watch.failing();
  }

  private boolean essential() {
    return kind.presence() == Kind.Presence.ESSENTIAL_CRD;
  }

  private Optional<Watch<T, Fact>> watch() {
    return Optional.ofNullable(objects);
  }

  private Definition read(GenericKubernetesResource crd) {
    Object body = crd.getAdditionalProperties();
    boolean established =
        Trees.items(Trees.at(body, "status", "conditions")).stream()
            .anyMatch(
                each ->
                    Trees.string(each, "type").equals("Established")
                        && Trees.string(each, "status").equals("True"));
    List<String> served =
        Trees.items(Trees.at(body, "spec", "versions")).stream()
            .filter(each -> established && Boolean.TRUE.equals(Trees.at(each, "served")))
            .map(each -> Trees.string(each, "name"))
            .toList();
    return new Definition(
        Stream.concat(Stream.of(kind.type().version()), kind.olderVersions().stream())
            .filter(served::contains)
            .findFirst()
            .orElse(""),
        crd.getMetadata().getDeletionTimestamp() != null);
  }

  private void follow(String version) {
    objects =
        new Watch<>(
            Watched.all(kind.type().in(version), kind.model()).decidedOn(essential()),
            kind.toFact(),
            new Instances(),
            loop);
    objects.start();
    mark(While.KNOWN, false);
    mark(While.SERVED, true);
  }

  /**
   * The API server deletes a CRD only after its objects, whose ends the watch may not have shown
   * yet.
   */
  private void abandon() {
    watch().ifPresent(Watch::stop);
    objects = null;
    forget();
    mark(While.SERVED, false);
    mark(While.KNOWN, true);
  }

  private void forget() {
    uids.forEach(uid -> facts.gone(uid, null));
    uids.clear();
  }

  private void mark(While state, boolean holds) {
    Fact marker = markers.get(state);
    if (marker != null && holds) {
      facts.seen(marker);
    } else if (marker != null) {
      facts.gone(marker.uid(), null);
    }
  }

  private final class Definitions implements Target<Definition> {
    /** After a relist, a CRD that was made again is reported before the end of the old one. */
    private boolean servedSinceList;

    private boolean exists;
    private String followed = "";

    @Override
    public void seen(Definition crd) {
      exists = true;
      servedSinceList = !crd.version().isEmpty();
      mark(While.MISSING, crd.terminating() || !servedSinceList);
      if (servedSinceList && !crd.version().equals(followed)) {
        abandon();
        follow(crd.version());
        followed = crd.version();
      }
    }

    @Override
    public void gone(String uid, @Nullable Definition last) {
      if (last != null || !servedSinceList) {
        exists = false;
        followed = "";
        abandon();
        mark(While.MISSING, true);
      }
    }

    @Override
    public void beforeList() {
      servedSinceList = false;
    }

    @Override
    public void listed() {
      if (!exists) {
        mark(While.KNOWN, true);
        mark(While.MISSING, true);
      }
    }
  }

  private final class Instances implements Target<Fact> {
    private boolean known;

    @Override
    public void seen(Fact fact) {
      uids.add(fact.uid());
      facts.seen(fact);
    }

    @Override
    public void gone(String uid, @Nullable Fact last) {
      uids.remove(uid);
      facts.gone(uid, last);
    }

    @Override
    public void listed() {
      known = true;
      mark(While.KNOWN, true);
    }

    /** Placement goes on without this kind, as if it had never been able to read it. */
    @Override
    public void refused() {
      if (!essential() && (known || !uids.isEmpty())) {
        boolean decidedOn = known;
        known = false;
        forget();
        mark(While.KNOWN, false);
        if (decidedOn) {
          forgotten.run();
        }
      }
    }
  }
}
