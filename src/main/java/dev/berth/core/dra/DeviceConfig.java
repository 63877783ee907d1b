package dev.berth.core.dra;

import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The settings for Dynamic Resource Allocation.
 *
 * @param drivers the drivers whose devices are GPUs, each with the resource name that they count
 *     under. None turns DRA off.
 * @param selectors null if the caller runs them, on another thread
 */
public record DeviceConfig(
    Map<String, String> drivers, @Nullable Supplier<DeviceSelectors> selectors) {
  public boolean enabled() {
    return !drivers.isEmpty();
  }
}
