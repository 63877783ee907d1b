package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNullElse;

import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.convert.PodSize;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.Pod;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The pods that a controller would make from one template. They are made one at a time. */
final class Replicas {
  static final int MAX_PODS = 10_000;

  final int count;
  private final Document owner;
  private final JsonObject template;
  private final IntFunction<String> names;
  private final IntFunction<Map<String, String>> labels;

  /**
   * The functions give each pod, from the first, its name and the labels that its controller adds.
   */
  Replicas(
      Document owner,
      @Nullable Object template,
      long count,
      IntFunction<String> names,
      IntFunction<Map<String, String>> labels) {
    if (count > MAX_PODS) {
      throw owner.error("has %d pods, and the limit is %d".formatted(count, MAX_PODS));
    }
    if (Trees.fields(template).isEmpty()) {
      throw owner.error("has no spec.template");
    }
    this.owner = owner;
    this.count = (int) count;
    this.names = names;
    this.labels = labels;
    this.template = copy(template).put("apiVersion", "v1").put("kind", "Pod");
    // A value of the wrong type is refused wherever it is, so all of it is read once.
    DocumentFacts.as(this.template, Pod.class);
    Documents.dropBulk(this.template);
  }

  static JsonObject copy(@Nullable Object object) {
    JsonObject json = new JsonObject();
    Trees.fields(object).forEach((key, value) -> json.put(String.valueOf(key), value));
    return json.copy();
  }

  /** Roughly what all pods take, as text or as facts. */
  long bytes() {
    return count
        * Math.max(template.encode().length(), PodSize.of(PodFacts.of(PodFacts.podOf(template))));
  }

  Stream<Document> pods() {
    return IntStream.range(0, count).mapToObj(i -> DocumentFacts.reading(owner, () -> pod(i)));
  }

  private Document pod(int index) {
    JsonObject pod = template.copy();
    JsonObject metadata = requireNonNullElse(pod.getJsonObject("metadata"), new JsonObject());
    JsonObject all = requireNonNullElse(metadata.getJsonObject("labels"), new JsonObject());
    labels.apply(index).forEach(all::put);
    metadata
        .put("name", names.apply(index))
        .put("namespace", owner.key().namespace())
        .put("labels", all)
        .put("ownerReferences", owner.asOwner());
    return new Document(owner.source(), pod.put("metadata", metadata));
  }
}
