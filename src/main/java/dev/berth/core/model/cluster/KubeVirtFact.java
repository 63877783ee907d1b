package dev.berth.core.model.cluster;

import dev.berth.core.model.Fact;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * KubeVirt's configuration.
 *
 * @param permitted the host devices that VMs may have, or null if they may have any
 */
public record KubeVirtFact(String uid, @Nullable Set<String> permitted) implements Fact {}
