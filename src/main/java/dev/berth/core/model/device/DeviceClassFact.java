package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import java.util.List;

/**
 * A DeviceClass.
 *
 * @param selectors in CEL
 */
public record DeviceClassFact(String uid, String name, List<String> selectors, boolean terminating)
    implements Fact {}
