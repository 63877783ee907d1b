package dev.berth.setup;

import dev.berth.api.GpuProbe;
import dev.berth.config.Settings;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.pod.PodFact;
import dev.berth.core.model.pod.PodSeen;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Transport;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.json.Fields;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import io.fabric8.kubernetes.api.model.ContainerStateWaiting;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs real pods, and has each say from inside which GPU it sees. It blocks. */
public final class Trial {
  private static final String CHECK = "trial";
  private static final ApiType POD = ApiType.of(ObjectKind.POD);
  private static final Executor AFTER_A_PAUSE =
      CompletableFuture.delayedExecutor(250, TimeUnit.MILLISECONDS);
  private static final Set<String> PULL_FAILURES =
      Set.of("ErrImagePull", "ImagePullBackOff", "InvalidImageName");

  /** A pod that did not get as far as seeing its GPU. */
  private static final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1L;
    private final String fix;

    Failure(String message, String fix) {
      super(message, null, false, false);
      this.fix = fix;
    }
  }

  private record Sight(PodFact pod, String gpuId) {
    String node() {
      return String.valueOf(pod.scheduling().node());
    }
  }

  private final Api api;
  private final Settings settings;
  private final String namespace;
  private final TrialPods pods;
  private final Duration timeout;
  private final Set<Ref> created = ConcurrentHashMap.newKeySet();

  /** Each of its two steps may take as long as the timeout. */
  public Trial(
      Transport transport, Settings settings, String namespace, String image, Duration timeout) {
    api = new Api(transport);
    this.settings = settings;
    this.namespace = namespace;
    this.timeout = timeout;
    pods = new TrialPods(settings, image);
  }

  /** The whole GPU goes first and is given back, so that one free GPU is enough. */
  public List<Finding> run() {
    Thread onSignal = new Thread(() -> created.forEach(this::delete));
    Runtime.getRuntime().addShutdownHook(onSignal);
    List<Finding> findings = new ArrayList<>(step(this::wholeGpu));
    if (settings.sharing().enabled()) {
      findings.addAll(step(this::twoSharers));
    }
    Runtime.getRuntime().removeShutdownHook(onSignal);
    return findings;
  }

  private List<Finding> step(Supplier<String> attempt) {
    List<Finding> findings = new ArrayList<>();
    try {
      findings.add(Finding.ok(CHECK, attempt.get()));
    } catch (Failure failure) {
      findings.add(Finding.error(CHECK, String.valueOf(failure.getMessage()), failure.fix));
    } catch (ApiException refused) {
      findings.add(
          Finding.error(
              CHECK,
              String.valueOf(refused.getMessage()),
              "name a namespace that takes GPU pods, with -n"));
    }
    List<String> left = cleanUp();
    if (!left.isEmpty()) {
      findings.add(
          Finding.warning(
              CHECK,
              "its pods have not gone yet: " + Finding.some(left),
              "kubectl -n " + namespace + " delete pod " + String.join(" ", left)));
    }
    return findings;
  }

  private String wholeGpu() {
    Sight seen = await("a pod with a whole GPU", create(pods.whole(Resources.GPU)), deadline());
    if (reservedGpus().containsValue(seen.gpuId())) {
      throw new Failure(
          "a pod with a whole GPU sees " + seen.gpuId() + ", which is reserved for sharers",
          "check the device plugin and NVIDIA's runtime on node " + seen.node());
    }
    return "a pod with a whole GPU sees " + seen.gpuId() + " alone, on node " + seen.node();
  }

  private String twoSharers() {
    Instant deadline = deadline();
    List<Ref> sharers = List.of(create(pods.sharer()), create(pods.sharer()));
    List<Sight> sights = sharers.stream().map(pod -> await("a sharer", pod, deadline)).toList();
    Map<String, String> reserved = reservedGpus();
    for (Sight seen : sights) {
      String given =
          seen.pod().sharing().groups().stream()
              .map(reserved::get)
              .filter(Objects::nonNull)
              .findFirst()
              .orElse("no GPU");
      if (!given.equals(seen.gpuId())) {
        throw new Failure(
            "a sharer on node %s sees %s, but was given %s"
                .formatted(seen.node(), seen.gpuId(), given),
            runtimeFix(seen.node()));
      }
    }
    return "two sharers see what they were given: "
        + sights.stream()
            .map(seen -> seen.gpuId() + " on node " + seen.node())
            .distinct()
            .collect(Collectors.joining(" and "));
  }

  /** By group. */
  private Map<String, String> reservedGpus() {
    Map<String, String> gpus = new HashMap<>();
    for (Document each : api.list(POD, settings.reservation().namespace(), pod -> true)) {
      PodFact pod = ((PodSeen) DocumentFacts.fact(each)).pod();
      String gpuId = pod.sharing().report().gpuId();
      if (gpuId != null && !pod.finished() && !pod.terminating()) {
        pod.sharing().groups().forEach(group -> gpus.put(group, gpuId));
      }
    }
    return gpus;
  }

  private Ref create(JsonObject manifest) {
    Pod pod =
        api.send(Call.create(POD.collection(namespace), manifest))
            .orFail("create a trial pod")
            .as(Pod.class);
    Ref ref = Fields.ref(ObjectKind.POD, pod.getMetadata());
    created.add(ref);
    return ref;
  }

  private Sight await(String what, Ref ref, Instant deadline) {
    while (true) {
      Pod pod = api.send(Call.get(ApiPaths.of(ref))).orFail("read a trial pod").as(Pod.class);
      PodSeen seen = PodFacts.seen(pod);
      String node = String.valueOf(seen.pod().scheduling().node());
      GpuProbe.Result result = GpuProbe.result(pod).orElse(null);
      if (result != null) {
        return new Sight(
            seen.pod(),
            result
                .gpuId()
                .orElseThrow(
                    () ->
                        new Failure(
                            what + " on node " + node + " " + result.problem(), runtimeFix(node))));
      }
      failIfStuck(what, pod, seen, Instant.now().isAfter(deadline));
      pause();
    }
  }

  private void failIfStuck(String what, Pod pod, PodSeen seen, boolean late) {
    WaitingCondition condition = seen.pod().scheduling().gated() ? seen.waiting() : null;
    if (condition != null && (late || !Reason.RESERVING.isOf(condition))) {
      throw new Failure(
          what + " waits: " + condition.reason() + ": " + condition.message(),
          "the trial needs one free GPU within the budget of namespace "
              + namespace
              + "; name another with -n");
    }
    Optional<ContainerStateWaiting> waiting =
        pod.getStatus().getInitContainerStatuses().stream()
            .flatMap(status -> Stream.ofNullable(status.getState().getWaiting()))
            .findFirst();
    String state =
        waiting
            .map(each -> Fields.text(each.getReason()) + " " + Fields.text(each.getMessage()))
            .orElse(pod.getStatus().getPhase() + " " + Fields.text(pod.getStatus().getMessage()))
            .strip();
    if (waiting.filter(each -> PULL_FAILURES.contains(Fields.text(each.getReason()))).isPresent()) {
      throw new Failure(
          what + " cannot pull its image: " + state,
          "name any image with sh, glibc and a numeric user, with --trial-image");
    }
    if (late || seen.pod().finished()) {
      throw new Failure(
          what + " did not start: " + state,
          "see kubectl -n " + namespace + " get events; for a slow pull, raise --trial-timeout");
    }
  }

  private static String runtimeFix(String node) {
    return "check NVIDIA's runtime on node "
        + node
        + ", and the settings sharing.runtimeClassName, sharing.cdi and reservation.runtimeClassName";
  }

  /** Returns the pods that are still there. */
  private List<String> cleanUp() {
    created.forEach(this::delete);
    Instant deadline = deadline();
    while (!created.isEmpty() && Instant.now().isBefore(deadline)) {
      pause();
      created.removeIf(pod -> api.send(Call.get(ApiPaths.of(pod))).notFound());
    }
    List<String> left = created.stream().map(Ref::name).toList();
    created.clear();
    return left;
  }

  private void delete(Ref pod) {
    api.send(Call.delete(ApiPaths.of(pod), pod.uid()));
  }

  private Instant deadline() {
    return Instant.now().plus(timeout);
  }

  private static void pause() {
    CompletableFuture.runAsync(() -> {}, AFTER_A_PAUSE).join();
  }
}
