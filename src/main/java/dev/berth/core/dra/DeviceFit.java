package dev.berth.core.dra;

import dev.berth.core.model.device.Device;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Choice;
import dev.berth.core.model.device.DeviceAsk.Request;
import dev.berth.core.model.device.DeviceClassFact;
import dev.berth.core.model.device.ResourceClaimFact.Allocated;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Says whether a pod may be pinned to a node for its ResourceClaims. Berth cannot choose the
 * devices, so it promises only what holds for any choice of the scheduler's.
 *
 * @param classes gives a DeviceClass by its name
 */
public record DeviceFit(
    Function<String, @Nullable DeviceClassFact> classes, DeviceSelectors selectors) {
  /** Why a node will not do. */
  public enum Cause {
    CLASS_MISSING,
    /** A selector or a constraint is beyond Berth. */
    UNSUPPORTED,
    /** The scheduler gives up on a node where a selector fails on any device. */
    SELECTOR_ERROR,
    NO_DEVICES,
    /**
     * The scheduler could give the pod a device that another, which has yet to be allocated,
     * depends on; or the reverse.
     */
    PROMISED
  }

  public record Refusal(Cause cause, String detail) {}

  /**
   * Null if the pod fits.
   *
   * @param asks its claims that are not allocated
   * @param promised the claims of others that are owed devices on the node, and are not allocated
   */
  public @Nullable Refusal check(
      List<DeviceAsk> asks,
      Slices.OfNode node,
      Collection<Allocated> allocated,
      List<DeviceAsk> promised) {
    List<Refusal> refusals = new ArrayList<>();
    List<Want> own = wants(asks, node, refusals);
    if (!refusals.isEmpty()) {
      return refusals.get(0);
    }
    Taken taken = new Taken(node, allocated);
    if (!new DeviceSearch(own, taken).finds()) {
      return new Refusal(Cause.NO_DEVICES, "");
    }
    List<Want> others = wants(promised, node, new ArrayList<>());
    return own.stream().allMatch(want -> goesWith(want, own, others, taken))
        ? null
        : new Refusal(Cause.PROMISED, "");
  }

  /** Requests that compete must be plain and have the same reach. Counting is then enough. */
  private static boolean goesWith(Want want, List<Want> own, List<Want> others, Taken taken) {
    if (others.stream().noneMatch(want::touches)) {
      return true;
    }
    Map<Device.Id, Device> reach = want.devices();
    List<Want> rivals = Stream.concat(own.stream(), others.stream()).filter(want::touches).toList();
    return rivals.stream()
            .allMatch(rival -> rival.isPlain() && rival.devices().keySet().equals(reach.keySet()))
        && rivals.stream().mapToLong(rival -> rival.reaches().get(0).count()).sum()
            <= reach.values().stream().filter(taken::isFree).count();
  }

  private List<Want> wants(List<DeviceAsk> asks, Slices.OfNode node, List<Refusal> refusals) {
    List<Want> wants = new ArrayList<>();
    for (int claim = 0; claim < asks.size(); claim++) {
      DeviceAsk ask = asks.get(claim);
      if (ask.constraints().stream().anyMatch(constraint -> constraint.attribute().isEmpty())) {
        refusals.add(
            new Refusal(
                Cause.UNSUPPORTED, "a constraint is neither matchAttribute nor distinctAttribute"));
      }
      for (Request request : ask.requests()) {
        if (request.choices().isEmpty()) {
          refusals.add(
              new Refusal(
                  Cause.UNSUPPORTED,
                  "request " + request.name() + " is of a kind that Berth does not know"));
        }
        wants.add(
            new Want(
                claim,
                request,
                request.choices().stream().map(choice -> reach(choice, node, refusals)).toList(),
                ask.constraints()));
      }
    }
    return wants;
  }

  private Reach reach(Choice choice, Slices.OfNode node, List<Refusal> refusals) {
    DeviceClassFact deviceClass = classes.apply(choice.className());
    if (deviceClass == null || deviceClass.terminating()) {
      refusals.add(new Refusal(Cause.CLASS_MISSING, choice.className()));
    }
    return Reach.among(
        choice,
        deviceClass == null
            ? List.of()
            : node.devices().stream()
                .filter(
                    device ->
                        passes(deviceClass.selectors(), device, refusals)
                            && passes(choice.selectors(), device, refusals))
                .toList(),
        node.complete());
  }

  /**
   * A device on which a selector fails stays in the reach: for another's promise, more is the safer
   * guess.
   */
  private boolean passes(List<String> expressions, Device device, List<Refusal> refusals) {
    for (String expression : expressions) {
      DeviceSelectors.Verdict verdict = selectors.test(expression, device);
      if (verdict instanceof DeviceSelectors.Fails fails) {
        refusals.add(new Refusal(Cause.SELECTOR_ERROR, fails.error()));
      } else if (verdict instanceof DeviceSelectors.Unsupported unsupported) {
        refusals.add(new Refusal(Cause.UNSUPPORTED, unsupported.error()));
      } else if (!((DeviceSelectors.Says) verdict).selected()) {
        return false;
      }
    }
    return true;
  }
}
