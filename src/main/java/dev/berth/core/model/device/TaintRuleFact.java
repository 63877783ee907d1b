package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import dev.berth.core.model.cluster.Taint;
import java.util.List;

/** A DeviceTaintRule that keeps requests away. An empty driver, pool or device selects any. */
public record TaintRuleFact(String uid, Device.Id selector, List<Taint> taints) implements Fact {
  public boolean selects(Device.Id device) {
    return (selector.driver().isEmpty() || selector.driver().equals(device.driver()))
        && (selector.pool().isEmpty() || selector.pool().equals(device.pool()))
        && (selector.name().isEmpty() || selector.name().equals(device.name()));
  }
}
