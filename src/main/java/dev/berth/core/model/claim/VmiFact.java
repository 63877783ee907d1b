package dev.berth.core.model.claim;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Ref;
import dev.berth.core.model.pod.ClaimUse;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A KubeVirt VirtualMachineInstance.
 *
 * @param ended whether its phase is final; being deleted is not enough
 * @param unscheduled whether it has yet to be handed to a node
 * @param activePods the uids of the pods that KubeVirt counts as its own
 */
public record VmiFact(
    Ref ref,
    Instant created,
    ClaimUse use,
    @Nullable Ref vm,
    boolean ended,
    boolean terminating,
    boolean unscheduled,
    @Nullable String node,
    Set<String> activePods,
    List<String> volumeClaims)
    implements Fact.OfObject {}
