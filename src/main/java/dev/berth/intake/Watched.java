package dev.berth.intake;

import dev.berth.core.model.Key;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.HasMetadata;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What one watch follows.
 *
 * @param label its name in messages
 * @param key the one name, in every namespace if it has none; null for all objects
 * @param decisions whether a leader must see all of it before it decides
 */
record Watched<T extends HasMetadata>(
    String label, ApiType type, Class<T> model, @Nullable Key key, boolean decisions) {
  static <T extends HasMetadata> Watched<T> all(ApiType type, Class<T> model) {
    return new Watched<>(type.plural(), type, model, null, false);
  }

  static Watched<GenericKubernetesResource> named(ApiType type, Key key) {
    return new Watched<>(
        "the " + type.kind() + " " + key.name(), type, GenericKubernetesResource.class, key, false);
  }

  Watched<T> decidedOn(boolean decided) {
    return new Watched<>(label, type, model, key, decided);
  }

  Call list() {
    return select(Call::get, key);
  }

  /** Lists only the metadata of one object, or else of all that are followed. */
  Call metadata(@Nullable Key one) {
    return select(Call::getMetadata, one != null ? one : key);
  }

  private Call select(Function<String, Call> call, @Nullable Key one) {
    return one == null
        ? call.apply(type.collection(""))
        : call.apply(type.collection(one.namespace()))
            .with("fieldSelector", "metadata.name=" + one.name());
  }
}
