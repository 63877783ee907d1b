package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A ResourceSlice.
 *
 * @param node null unless all its devices are on one node
 * @param slices how many slices its pool has in this generation
 */
public record SliceFact(
    String uid,
    String driver,
    String pool,
    long generation,
    long slices,
    @Nullable String node,
    List<Device> devices,
    Map<Device.Counter, BigDecimal> counters)
    implements Fact {}
