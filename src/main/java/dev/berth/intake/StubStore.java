package dev.berth.intake;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.client.informers.cache.ItemStore;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An informer's store that keeps only what a relist needs: each object's uid and version. Keying by
 * uid makes an object that was deleted and made again two events, not one update.
 */
final class StubStore<T extends HasMetadata> implements ItemStore<T> {
  private final Map<String, String> versions = new ConcurrentHashMap<>();
  private final Supplier<T> blank;

  StubStore(Supplier<T> blank) {
    this.blank = blank;
  }

  @Override
  public String getKey(T object) {
    return object.getMetadata().getUid();
  }

  @Override
  public @Nullable T put(String uid, T object) {
    return stub(uid, versions.put(uid, object.getMetadata().getResourceVersion()));
  }

  @Override
  public @Nullable T remove(String uid) {
    return stub(uid, versions.remove(uid));
  }

  @Override
  public @Nullable T get(String uid) {
    return stub(uid, versions.get(uid));
  }

  @Override
  public Stream<String> keySet() {
    return versions.keySet().stream();
  }

  @Override
  public Stream<T> values() {
    return keySet().map(this::get).filter(Objects::nonNull);
  }

  @Override
  public int size() {
    return versions.size();
  }

  @Override
  public boolean isFullState() {
    return false;
  }

  private @Nullable T stub(String uid, @Nullable String version) {
    if (version == null) {
      return null;
    }
    ObjectMeta meta = new ObjectMeta();
    meta.setUid(uid);
    meta.setResourceVersion(version);
    T stub = blank.get();
    stub.setMetadata(meta);
    return stub;
  }
}
