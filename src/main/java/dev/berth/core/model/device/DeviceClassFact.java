package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A DeviceClass.
 *
 * @param selectors in CEL
 * @param extendedResource the name under which a container's limit asks for its devices
 */
public record DeviceClassFact(
    String uid,
    String name,
    Instant created,
    List<String> selectors,
    @Nullable String extendedResource,
    boolean terminating)
    implements Fact {}
