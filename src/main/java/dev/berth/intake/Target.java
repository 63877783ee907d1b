package dev.berth.intake;

import org.jspecify.annotations.Nullable;

/** What a watch does with the objects that it sees. All of it runs on intake's event loop. */
interface Target<V> {
  void seen(V value);

  /** {@code last} is null if the end was learnt from a relist. */
  void gone(String uid, @Nullable V last);

  default void beforeList() {}

  /** A list has ended, so all objects are known. */
  default void listed() {}

  /** Berth is not allowed to follow the kind. */
  default void refused() {}
}
