package dev.berth.kube;

import static dev.berth.kube.Trees.at;
import static dev.berth.kube.Trees.items;
import static dev.berth.kube.Trees.string;

import dev.berth.api.Names;
import dev.berth.core.facts.Demand;
import dev.berth.core.facts.GangFact;
import dev.berth.core.facts.GangMarks;
import dev.berth.core.facts.GangRecord;
import dev.berth.core.facts.HostPort;
import dev.berth.core.facts.Indexing;
import dev.berth.core.facts.Key;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.Owner;
import dev.berth.core.facts.Quantities;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.Share;
import dev.berth.core.facts.Slot;
import dev.berth.core.facts.SlotSet;
import dev.berth.core.facts.WaitingCondition;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.vertx.core.json.JsonObject;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A GPUGang, to and from the API's form. What is written reads back equal. */
public final class GangJson {
  private GangJson() {}

  /** The whole object. With a version, it replaces only that version. */
  public static JsonObject write(Key key, GangRecord record, @Nullable String version) {
    Owner owner = record.owner();
    WaitingCondition condition = record.condition();
    JsonObject reference =
        owner == null
            ? null
            : JsonObject.of(
                "apiVersion",
                owner.apiVersion(),
                "kind",
                owner.kind(),
                "name",
                owner.name(),
                "uid",
                owner.uid());
    ApiType type = ApiType.of(ObjectKind.GANG);
    return JsonObject.of(
        "apiVersion", type.apiVersion(),
        "kind", type.kind(),
        "metadata",
            present(
                JsonObject.of(
                    "name", key.name(),
                    "namespace", key.namespace(),
                    "resourceVersion", version,
                    "ownerReferences", Stream.ofNullable(reference).toList())),
        "spec", present(JsonObject.of("owner", reference, "size", record.size())),
        "status",
            present(
                JsonObject.of(
                    "phase", record.phase(),
                    "domain", record.domain(),
                    "reason", condition == null ? null : condition.reason(),
                    "message", condition == null ? null : condition.message(),
                    "hold", record.hold(),
                    "podSets", record.sets().stream().map(GangJson::write).toList())));
  }

  public static GangFact read(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    Object spec = object.getAdditionalProperties().get("spec");
    Object status = object.getAdditionalProperties().get("status");
    Object owner = at(spec, "owner");
    String reason = string(status, "reason");
    return new GangFact(
        Fields.ref(ObjectKind.GANG, meta),
        BerthFacts.stored(meta),
        !Fields.list(meta.getOwnerReferences()).isEmpty(),
        new GangRecord(
            owner == null
                ? null
                : new Owner(
                    string(owner, "apiVersion"),
                    string(owner, "kind"),
                    string(owner, "name"),
                    string(owner, "uid")),
            number(spec, "size"),
            List.of(GangRecord.RELEASED, GangRecord.PARTLY_RELEASED)
                .contains(string(status, "phase")),
            string(status, "domain"),
            reason.isEmpty() ? null : new WaitingCondition(reason, string(status, "message")),
            items(at(status, "podSets")).stream().map(GangJson::readSet).toList(),
            strings(at(status, "hold"))));
  }

  private static JsonObject write(SlotSet set) {
    Demand demand = set.demand();
    Share share = demand.share();
    Map<String, String> requests = new TreeMap<>();
    demand
        .requests()
        .amounts()
        .forEach((name, units) -> requests.put(name, Quantities.ofUnits(name, units)));
    String jobLabel = set.indexing().jobLabel();
    return present(
            JsonObject.of(
                "name",
                set.name(),
                "count",
                set.size(),
                "podIndexLabel",
                set.indexing().indexLabel(),
                "subGroupIndexLabel",
                jobLabel,
                "subGroupCount",
                jobLabel == null ? null : set.indexing().jobs(),
                "indexOffset",
                set.offset() == 0 ? null : set.offset(),
                "podSetGroupName",
                set.group(),
                "requests",
                requests,
                "share",
                share == null
                    ? null
                    : JsonObject.of(
                        "fraction", share.fraction().toPlainString(),
                        "memoryMiB", share.memoryMib(),
                        "devices", share.devices()),
                "hostPorts",
                demand.hostPorts().stream()
                    .map(
                        port ->
                            JsonObject.of(
                                "hostIP",
                                port.address(),
                                "protocol",
                                port.protocol(),
                                "hostPort",
                                port.port()))
                    .toList()))
        .put(
            "topologyAssignment",
            JsonObject.of("levels", List.of(Names.HOSTNAME), "domains", domains(set.slots())));
  }

  /** Equal slots in a row are one domain. */
  private static List<JsonObject> domains(List<Slot> slots) {
    List<JsonObject> domains = new ArrayList<>();
    for (int first = 0, end = 0; first < slots.size(); first = end) {
      Slot slot = slots.get(first);
      while (end < slots.size() && slots.get(end).equals(slot)) {
        end++;
      }
      domains.add(
          present(
              JsonObject.of(
                  "values", List.of(slot.hostname()),
                  "count", end - first,
                  "nodeName", slot.node(),
                  "groups", slot.groups(),
                  "done", slot.done() ? true : null)));
    }
    return domains;
  }

  private static SlotSet readSet(@Nullable Object set) {
    Map<String, Long> requests = new HashMap<>();
    Trees.fields(at(set, "requests"))
        .forEach(
            (name, text) ->
                Quantities.parse(String.valueOf(text))
                    .ifPresent(
                        amount ->
                            requests.put(
                                String.valueOf(name),
                                Quantities.units(String.valueOf(name), amount))));
    Object share = at(set, "share");
    List<Slot> slots = new ArrayList<>();
    for (Object domain : items(at(set, "topologyAssignment", "domains"))) {
      Slot slot =
          new Slot(
              string(domain, "nodeName").intern(),
              String.join("", strings(at(domain, "values"))),
              strings(at(domain, "groups")),
              Boolean.TRUE.equals(at(domain, "done")));
      slots.addAll(
          Collections.nCopies(
              Math.max(0, Math.min(number(domain, "count"), GangMarks.MAX_SIZE - slots.size())),
              slot));
    }
    return new SlotSet(
        string(set, "name"),
        number(set, "count"),
        new Indexing(
            string(set, "podIndexLabel"),
            Fields.nonEmpty(string(set, "subGroupIndexLabel")),
            number(set, "subGroupCount")),
        number(set, "indexOffset"),
        Fields.nonEmpty(string(set, "podSetGroupName")),
        Demand.taking(
            new Resources(requests),
            share == null
                ? null
                : new Share(
                    Quantities.parse(string(share, "fraction")).orElse(BigDecimal.ONE),
                    number(share, "memoryMiB"),
                    number(share, "devices")),
            items(at(set, "hostPorts")).stream()
                .map(
                    port ->
                        new HostPort(
                            string(port, "hostIP"),
                            string(port, "protocol"),
                            number(port, "hostPort")))
                .toList()),
        slots);
  }

  private static int number(@Nullable Object tree, String key) {
    return Trees.integer(at(tree, key)).orElse(0);
  }

  private static List<String> strings(@Nullable Object list) {
    return items(list).stream().map(String::valueOf).toList();
  }

  private static JsonObject present(JsonObject object) {
    object
        .getMap()
        .values()
        .removeIf(value -> value == null || value.equals("") || value.equals(List.of()));
    return object;
  }
}
