package dev.berth.core.dra;

import dev.berth.core.model.Change;
import dev.berth.core.model.Index;
import dev.berth.core.model.Key;
import dev.berth.core.model.Reason;
import dev.berth.core.model.Resources;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.ClaimTemplateFact;
import dev.berth.core.model.device.DeviceAsk;
import dev.berth.core.model.device.DeviceAsk.Choice;
import dev.berth.core.model.device.DeviceAsk.Request;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.device.ResourceClaimFact;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The ResourceClaims and their templates, and what each asks of a node. */
public final class ResourceClaims {
  private static final int MAX_READINGS = 1000;

  /**
   * What one entry of a pod's {@code resourceClaims} asks for.
   *
   * @param claim null if neither the claim nor its template exists
   * @param problem why no node can be chosen for it now
   */
  public record Reading(DeviceDemand.@Nullable Claim claim, @Nullable WaitingCondition problem) {}

  private final DeviceCatalog catalog;
  private final Map<Key, ResourceClaimFact> claims = new HashMap<>();
  private final Map<Key, ClaimTemplateFact> templates = new HashMap<>();

  /** The pods of one template ask for the same, and each is read several times. */
  private final Map<DeviceAsk, Reading> readings = new HashMap<>();

  private long readAt;
  private final Index<String, Key> byPod = new Index<>();

  public ResourceClaims(DeviceCatalog catalog) {
    this.catalog = catalog;
  }

  /** Returns what had that name before. */
  public @Nullable ResourceClaimFact apply(Change change, ResourceClaimFact claim) {
    Key key = claim.key();
    ResourceClaimFact before = claims.get(key);
    change.applyTo(claims, key, claim);
    Stream.ofNullable(before)
        .flatMap(old -> old.pods().stream())
        .forEach(pod -> byPod.set(pod, key, false));
    Stream.ofNullable(claims.get(key))
        .flatMap(now -> now.pods().stream())
        .forEach(pod -> byPod.set(pod, key, true));
    note(claim.ask(), key);
    return before;
  }

  public void apply(Change change, ClaimTemplateFact template) {
    change.applyTo(templates, template.key(), template);
    note(template.ask(), template.key());
  }

  public @Nullable ResourceClaimFact get(Key key) {
    return claims.get(key);
  }

  /** The names of the claims that are reserved for a pod. */
  public List<Key> reservedFor(String pod) {
    return byPod.get(pod);
  }

  /** A claim that has yet to be made is read from its template. */
  public Reading read(String namespace, DeviceDemand.Named named) {
    String name = named.claim();
    String templateName = named.template();
    ResourceClaimFact claim = name == null ? null : claims.get(new Key(namespace, name));
    ClaimTemplateFact template =
        templateName == null ? null : templates.get(new Key(namespace, templateName));
    if (claim != null) {
      return read(
          claim.ask(),
          claim.terminating() ? missing("ResourceClaim " + name + " is being deleted") : null);
    }
    if (template != null) {
      return read(
          template.ask(),
          named.planned()
              ? null
              : missing(
                  "Kubernetes has yet to make its ResourceClaim from template " + templateName));
    }
    return new Reading(
        null,
        missing(
            templateName == null
                ? "ResourceClaim " + name + " does not exist"
                : "ResourceClaimTemplate " + templateName + " does not exist"));
  }

  private Reading read(DeviceAsk ask, @Nullable WaitingCondition known) {
    if (readAt != catalog.revision() || readings.size() >= MAX_READINGS) {
      readAt = catalog.revision();
      readings.clear();
    }
    Reading reading = readings.computeIfAbsent(ask, this::read);
    return known == null || reading.problem() != null
        ? reading
        : new Reading(reading.claim(), known);
  }

  private Reading read(DeviceAsk ask) {
    Resources gpus = Resources.NONE;
    List<Request> onNode = new ArrayList<>();
    long devices = 0;
    for (Request request : ask.requests()) {
      Map<String, Long> least = new HashMap<>();
      long fewest = request.choices().stream().mapToLong(Choice::least).min().orElse(0);
      selected(request)
          .flatMap(each -> Stream.ofNullable(each.resource()))
          .findFirst()
          .ifPresent(resource -> least.put(resource, fewest));
      gpus = gpus.plus(new Resources(least));
      devices += Math.min(fewest, DeviceAsk.MAX_DEVICES + 1);
      // Any node may reach a device that is on none, which is the scheduler's to find.
      if (!least.isEmpty() || selected(request).noneMatch(DeviceCatalog.Selected::offNode)) {
        onNode.add(request);
      }
    }
    WaitingCondition problem =
        devices > DeviceAsk.MAX_DEVICES
            ? Reason.INVALID_REQUEST.because(
                "a ResourceClaim can have at most "
                    + DeviceAsk.MAX_DEVICES
                    + " devices; split it into several")
            : problem(ask);
    return new Reading(
        new DeviceDemand.Claim(
            onNode.size() == ask.requests().size() ? ask : new DeviceAsk(onNode, ask.constraints()),
            gpus,
            null),
        problem);
  }

  private @Nullable WaitingCondition problem(DeviceAsk ask) {
    for (Choice choice : ask.choices().toList()) {
      DeviceCatalog.Selected selected = catalog.selectedBy(choice.className());
      if (selected == null) {
        return missing(
            "DeviceClass " + choice.className() + " does not exist, or is being deleted");
      }
      if (selected.offNode() && selected.resource() != null) {
        return Reason.DEVICE_UNSUPPORTED.because(
            "DeviceClass "
                + choice.className()
                + " has devices in a ResourceSlice without a nodeName, and Berth counts only the GPUs of one node");
      }
    }
    if (ask.constraints().stream().anyMatch(constraint -> constraint.attribute().isEmpty())) {
      return Reason.DEVICE_UNSUPPORTED.because(
          "a constraint is neither matchAttribute nor distinctAttribute");
    }
    return ask.requests().stream()
        .filter(request -> request.choices().isEmpty())
        .findFirst()
        .map(
            request ->
                Reason.DEVICE_UNSUPPORTED.because(
                    "request " + request.name() + " is of a kind that Berth does not know"))
        .orElse(null);
  }

  private Stream<DeviceCatalog.Selected> selected(Request request) {
    return request.choices().stream()
        .flatMap(choice -> Stream.ofNullable(catalog.selectedBy(choice.className())));
  }

  private void note(DeviceAsk ask, Key key) {
    catalog.selections().note(ask, key.namespace());
    catalog.sweep(
        () ->
            Stream.concat(
                    claims.values().stream().map(ResourceClaimFact::ask),
                    templates.values().stream().map(ClaimTemplateFact::ask))
                .flatMap(DeviceAsk::selectors));
  }

  private static WaitingCondition missing(String what) {
    return Reason.DEVICE_CLAIM_MISSING.because(what);
  }
}
