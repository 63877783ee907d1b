package dev.berth.intake;

import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reports the one object of a name after each change, and once if there is none. Values come with
 * their uids.
 */
final class Single<V> implements Target<Map.Entry<String, V>> {
  private final Consumer<Optional<V>> report;
  private String uid = "";

  Single(Consumer<Optional<V>> report) {
    this.report = report;
  }

  @Override
  public void seen(Map.Entry<String, V> object) {
    uid = object.getKey();
    report.accept(Optional.of(object.getValue()));
  }

  @Override
  public void gone(String ended, Map.@Nullable Entry<String, V> last) {
    if (ended.equals(uid)) {
      uid = "";
      listed();
    }
  }

  @Override
  public void listed() {
    if (uid.isEmpty()) {
      report.accept(Optional.empty());
    }
  }
}
