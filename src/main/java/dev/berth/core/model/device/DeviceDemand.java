package dev.berth.core.model.device;

import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a pod asks of Dynamic Resource Allocation. A fact has only the names of its ResourceClaims,
 * and the scheduler puts what they ask for in their place.
 *
 * @param ofInit the extended resources that init containers add, if DRA provides those
 * @param problem why the pod cannot be placed for now
 */
public record DeviceDemand(
    List<Named> named, List<Claim> claims, Resources ofInit, @Nullable WaitingCondition problem) {
  public static final DeviceDemand NONE =
      new DeviceDemand(List.of(), List.of(), Resources.NONE, null);

  /** The start of the resource name that every DeviceClass has. */
  public static final String CLASS_RESOURCE = "deviceclass.resource.kubernetes.io/";

  /**
   * One entry of a pod's {@code resourceClaims}.
   *
   * @param claim null until it has been made from the template
   * @param planned whether the pod is only planned, so that its template stands for its claim
   */
  public record Named(@Nullable String claim, @Nullable String template, boolean planned) {}

  /**
   * One ResourceClaim.
   *
   * @param gpus the fewest GPUs that it needs, by the resource name that they count under
   * @param tie null while no pod has it on a node
   */
  public record Claim(DeviceAsk ask, Resources gpus, @Nullable Tie tie) {
    public Claim untied() {
      return new Claim(ask, gpus, null);
    }

    public boolean paid() {
      return tie != null && tie.paid();
    }
  }

  /**
   * A ResourceClaim that has been promised devices, or has them.
   *
   * @param node null if that is not known
   * @param allocation null while they are only promised
   * @param paid whether another pod is charged for it
   */
  public record Tie(
      String uid,
      @Nullable String node,
      @Nullable List<ResourceClaimFact.Allocated> allocation,
      boolean paid) {}

  public boolean isEmpty() {
    return named.isEmpty() && claims.isEmpty() && ofInit.amounts().isEmpty() && problem == null;
  }

  /** The fewest GPUs that a node must still have for its claims. */
  public Resources gpus() {
    Resources gpus = Resources.NONE;
    for (Claim claim : claims) {
      gpus = claim.tie() == null ? gpus.plus(claim.gpus()) : gpus;
    }
    return gpus;
  }

  public boolean asksForGpus() {
    return claims.stream().anyMatch(claim -> !claim.gpus().amounts().isEmpty());
  }

  public List<DeviceAsk> asks() {
    return claims.isEmpty() ? List.of() : claims.stream().map(Claim::ask).toList();
  }

  /** What any pod of the same template asks for. */
  public DeviceDemand ofAnyPod() {
    return isEmpty()
        ? NONE
        : new DeviceDemand(List.of(), claims.stream().map(Claim::untied).toList(), ofInit, null);
  }

  /** What a pod with this demand will hold once it is released. */
  public HeldDevices planned() {
    return isEmpty()
        ? HeldDevices.NONE
        : new HeldDevices(claims, gpus(), ofInit, false, false, false, null);
  }
}
