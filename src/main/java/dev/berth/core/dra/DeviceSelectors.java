package dev.berth.core.dra;

import dev.berth.core.model.device.Device;

/** Runs the CEL selectors of DeviceClasses and requests. */
public interface DeviceSelectors {
  /** What one selector says about one device. */
  sealed interface Verdict {}

  record Says(boolean selected) implements Verdict {}

  /** It fails on this device, as on an attribute that the device lacks. */
  record Fails(String error) implements Verdict {}

  /** Berth cannot compile it. */
  record Unsupported(String error) implements Verdict {}

  Verdict test(String expression, Device device);
}
