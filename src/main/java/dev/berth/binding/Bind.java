package dev.berth.binding;

import dev.berth.core.model.Key;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.cluster.NodeFact;
import dev.berth.core.model.pod.BindFact;
import dev.berth.core.model.pod.PodFact;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.Unis;
import io.smallrye.mutiny.Uni;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** One try at binding a pod, as the plugins see it. */
final class Bind {
  final BindFact request;
  final PodFact pod;
  final NodeFact node;
  final DeviceInjection injection;

  /** One per group, in the request's order. */
  List<String> gpuIds = List.of();

  /** What plugins want on the pod when it is bound. */
  final Map<String, String> annotations = new HashMap<>();

  /** The DRA claims that this try may have allocated. */
  final Set<String> allocated = new HashSet<>();

  private final Future<Void> cancelled;

  Bind(
      BindFact request,
      PodFact pod,
      NodeFact node,
      DeviceInjection injection,
      Future<Void> cancelled) {
    this.request = request;
    this.pod = pod;
    this.node = node;
    this.injection = injection;
    this.cancelled = cancelled;
  }

  static void require(boolean condition, String problem) {
    if (!condition) {
      throw new ApiException(problem);
    }
  }

  /** Fails if the request is gone. Only waits and the gaps between writes can be cancelled. */
  void checkWanted() {
    require(!cancelled.isComplete(), "the request was deleted");
  }

  <T> Uni<T> unlessCancelled(Uni<T> wait) {
    return Uni.combine()
        .any()
        .of(
            wait,
            Unis.of(cancelled)
                .onItem()
                .<T>transformToUni(
                    nothing ->
                        Uni.createFrom().failure(new ApiException("the request was deleted"))));
  }

  Key inNamespace(String name) {
    return new Key(pod.ref().namespace(), name);
  }
}
