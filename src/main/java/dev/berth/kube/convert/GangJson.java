package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.api.GpuGang;
import dev.berth.api.Names;
import dev.berth.config.Durations;
import dev.berth.core.model.HostPort;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.model.WaitingCondition;
import dev.berth.core.model.device.DeviceDemand;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.gang.GangRecord;
import dev.berth.core.model.gang.Indexing;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.pod.Demand;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.kube.devices.DeviceAsks;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A GPUGang, to and from the API's form. What is written reads back equal. */
public final class GangJson {
  private GangJson() {}

  /** The whole object. With a version, it replaces only that version. */
  public static JsonObject write(Key key, GangRecord record, @Nullable String version) {
    Owner owner = record.owner();
    WaitingCondition why = requireNonNullElse(record.condition(), WaitingCondition.NONE);
    Optional<GangRecord.Start> start = Optional.ofNullable(record.start());
    GpuGang gang = new GpuGang();
    gang.getMetadata().setName(key.name());
    gang.getMetadata().setNamespace(key.namespace());
    gang.getMetadata().setResourceVersion(version);
    if (owner != null) {
      gang.getMetadata()
          .getOwnerReferences()
          .add(
              new OwnerReference(
                  owner.apiVersion(), null, null, owner.kind(), owner.name(), owner.uid()));
    }
    gang.setSpec(
        new GpuGang.Spec(
            owner == null
                ? null
                : new GpuGang.GangOwner(
                    owner.apiVersion(), owner.kind(), owner.name(), owner.uid()),
            record.size()));
    gang.setStatus(
        new GpuGang.Status(
            record.phase(),
            nonEmpty(record.domain()),
            nonEmpty(why.reason()),
            nonEmpty(why.message()),
            nonEmpty(record.hold()),
            nonEmpty(record.sets().stream().map(GangJson::write).toList()),
            start.map(each -> Fields.withMillis(each.at())).orElse(null),
            start.map(GangRecord.Start::priority).orElse(null),
            start.map(GangRecord.Start::preemptible).orElse(null),
            start.map(GangRecord.Start::runTime).map(Durations::format).orElse(null)));
    return Jsons.of(gang);
  }

  public static GangFact read(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    GpuGang.Spec spec =
        requireNonNullElse(
            Jsons.part(object, "spec", GpuGang.Spec.class), new GpuGang.Spec(null, null));
    GpuGang.Status status =
        requireNonNullElse(
            Jsons.part(object, "status", GpuGang.Status.class),
            new GpuGang.Status(null, null, null, null, null, null, null, null, null, null));
    GpuGang.GangOwner owner = spec.owner();
    String reason = nonEmpty(status.reason());
    GangRecord record =
        new GangRecord(
            owner == null
                ? null
                : new Owner(owner.apiVersion(), owner.kind(), owner.name(), owner.uid()),
            requireNonNullElse(spec.size(), 0),
            List.of(GangRecord.RELEASED, GangRecord.PARTLY_RELEASED).contains(text(status.phase())),
            text(status.domain()),
            reason == null ? null : new WaitingCondition(reason, text(status.message())),
            list(status.podSets()).stream().map(GangJson::read).toList(),
            list(status.hold()),
            status.placedAt() == null
                ? null
                : new GangRecord.Start(
                    Fields.time(status.placedAt()),
                    requireNonNullElse(status.priority(), 0),
                    !Boolean.FALSE.equals(status.preemptible()),
                    Durations.parse(text(status.runTime())).orElse(null)));
    return new GangFact(
        Fields.ref(ObjectKind.GANG, meta),
        Fields.time(meta.getCreationTimestamp()),
        BerthFacts.stored(meta),
        !list(meta.getOwnerReferences()).isEmpty(),
        record);
  }

  private static GpuGang.PodSet write(SlotSet set) {
    GpuGang.Holding each = write(set.demand());
    Indexing indexing = set.indexing();
    return new GpuGang.PodSet(
        set.name(),
        set.size(),
        nonEmpty(indexing.indexLabel()),
        indexing.jobLabel(),
        indexing.jobLabel() == null ? null : indexing.jobs(),
        set.offset() == 0 ? null : set.offset(),
        nonEmpty(set.group()),
        each.requests(),
        each.share(),
        each.hostPorts(),
        each.devices(),
        new GpuGang.TopologyAssignment(List.of(Names.HOSTNAME), domains(set.slots())));
  }

  public static GpuGang.Holding write(Demand demand) {
    Share share = demand.share();
    Map<String, String> requests = new TreeMap<>();
    demand
        .requests()
        .amounts()
        .forEach((name, units) -> requests.put(name, Quantities.ofUnits(name, units)));
    return new GpuGang.Holding(
        requests,
        share == null
            ? null
            : new GpuGang.GpuShare(
                share.fraction().toPlainString(), share.memoryMib(), share.devices()),
        nonEmpty(
            demand.hostPorts().stream()
                .map(port -> new GpuGang.Port(port.address(), port.protocol(), port.port()))
                .toList()),
        demand.devices().isEmpty() ? null : write(demand.devices()));
  }

  private static GpuGang.Devices write(DeviceDemand devices) {
    return new GpuGang.Devices(
        devices.claims().stream()
            .map(
                claim ->
                    new GpuGang.DeviceClaim(
                        DeviceAsks.write(claim.ask()).encode(),
                        new TreeMap<>(claim.gpus().amounts())))
            .toList(),
        new TreeMap<>(devices.ofInit().amounts()));
  }

  private static DeviceDemand read(GpuGang.@Nullable Devices devices) {
    return devices == null
        ? DeviceDemand.NONE
        : new DeviceDemand(
            List.of(),
            list(devices.claims()).stream()
                .map(
                    claim ->
                        new DeviceDemand.Claim(
                            DeviceAsks.read(new JsonObject(claim.spec())),
                            new Resources(Fields.map(claim.gpus())),
                            null))
                .toList(),
            new Resources(Fields.map(devices.ofInitContainers())),
            null);
  }

  /** Equal slots in a row are one domain. */
  private static List<GpuGang.Domain> domains(List<Slot> slots) {
    List<GpuGang.Domain> domains = new ArrayList<>();
    for (int first = 0, end = 0; first < slots.size(); first = end) {
      Slot slot = slots.get(first);
      while (end < slots.size() && slots.get(end).equals(slot)) {
        end++;
      }
      domains.add(
          new GpuGang.Domain(
              List.of(slot.hostname()),
              end - first,
              nonEmpty(slot.node()),
              nonEmpty(slot.groups()),
              slot.done() ? true : null,
              slot.own() == null ? null : write(slot.own())));
    }
    return domains;
  }

  private static SlotSet read(GpuGang.PodSet set) {
    List<Slot> slots = new ArrayList<>();
    for (GpuGang.Domain domain : set.topologyAssignment().domains()) {
      Slot slot =
          new Slot(
              text(domain.nodeName()).intern(),
              String.join("", domain.values()),
              list(domain.groups()),
              Boolean.TRUE.equals(domain.done()),
              domain.holds() == null ? null : read(domain.holds()));
      slots.addAll(
          Collections.nCopies(
              Math.max(0, Math.min(domain.count(), GangMarks.MAX_SIZE - slots.size())), slot));
    }
    return new SlotSet(
        set.name(),
        set.count(),
        new Indexing(
            text(set.podIndexLabel()),
            nonEmpty(set.subGroupIndexLabel()),
            requireNonNullElse(set.subGroupCount(), 0)),
        requireNonNullElse(set.indexOffset(), 0),
        nonEmpty(set.podSetGroupName()),
        read(new GpuGang.Holding(set.requests(), set.share(), set.hostPorts(), set.devices())),
        slots);
  }

  public static Demand read(GpuGang.Holding holding) {
    Map<String, Long> requests = new HashMap<>();
    Fields.map(holding.requests())
        .forEach(
            (name, text) ->
                Quantities.parse(text)
                    .ifPresent(amount -> requests.put(name, Quantities.units(name, amount))));
    GpuGang.GpuShare share = holding.share();
    DeviceDemand devices = read(holding.devices());
    return Demand.taking(
            new Resources(requests).minus(devices.gpus()),
            share == null
                ? null
                : new Share(
                    Quantities.parse(share.fraction()).orElse(BigDecimal.ONE),
                    share.memoryMiB(),
                    share.devices()),
            list(holding.hostPorts()).stream()
                .map(port -> new HostPort(port.hostIP(), port.protocol(), port.hostPort()))
                .toList())
        .with(devices);
  }
}
