package dev.berth.kube.convert;

import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.GangKind;
import dev.berth.core.model.pod.GangMarks;
import dev.berth.core.model.pod.Membership;
import dev.berth.core.model.pod.Scheduling;
import dev.berth.core.model.pod.TopologyRequest;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.LeanJson;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.Json;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The labels and annotations that record a release on its pod. */
public final class ReleaseJson {
  private static final String REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
  private static final Set<String> MARKS =
      Set.of(
          Names.NODE, Names.CHARGE, Names.RELEASED_FOR, Names.RELEASED_AT, Names.HOLD, Names.TERM);

  private ReleaseJson() {}

  /** The metadata of a patch. */
  public static JsonObject metadata(
      Scheduling.Release release, List<String> groups, Membership member) {
    JsonObject metadata =
        JsonObject.of(
            "annotations",
            JsonObject.of(
                Names.CHARGE,
                Charges.write(release.charges()),
                Names.NODE,
                release.node(),
                Names.RELEASED_FOR,
                write(member).mergeIn(present("fixed", release.fixed())).encode(),
                Names.RELEASED_AT,
                release.at() == null ? null : Fields.withMillis(release.at()),
                Names.HOLD,
                null));
    if (release.node() != null && !groups.isEmpty()) {
      metadata.put("labels", PodSharing.groupLabels(groups));
    }
    return metadata;
  }

  /** The release that a pod's annotations record. */
  static Scheduling.Release release(@Nullable String pin, Map<String, String> annotations) {
    String at = annotations.get(Names.RELEASED_AT);
    return new Scheduling.Release(
        pin,
        Charges.read(annotations.get(Names.CHARGE)),
        at == null ? null : Fields.time(at),
        annotations.getOrDefault(Names.RELEASED_FOR, "").endsWith("\"fixed\":true}"));
  }

  /**
   * Takes the decision that was made for its original off a copied or restored pod: the pin, the
   * binding that followed from it, and the marks. Returns whether it had been pinned.
   */
  public static boolean remove(JsonObject pod) {
    String pin = Trees.string(pod, "metadata", "annotations", Names.NODE);
    Set<?> annotations = Trees.fields(Trees.at(pod, "metadata", "annotations")).keySet();
    List.copyOf(annotations).stream()
        .filter(key -> MARKS.contains(String.valueOf(key)))
        .forEach(annotations::remove);
    if (pin.isEmpty()) {
      return false;
    }
    annotations.remove(KaiNames.RECEIVED_TYPE);
    if (Trees.string(pod, "spec", "nodeName").equals(pin)) {
      pod.getJsonObject("spec").remove("nodeName");
    }
    unpin(pod, pin);
    return true;
  }

  /** Takes the pin to this node out of a pod's node affinity. */
  private static void unpin(JsonObject pod, String node) {
    if (Trees.at(pod, "spec", "affinity", "nodeAffinity", REQUIRED) != null) {
      PodSpec spec = LeanJson.read(pod.getJsonObject("spec").encode(), PodSpec.class);
      List<NodeTerm> terms = PodConstraints.nodeRules(spec, node).affinity();
      JsonObject affinity =
          pod.getJsonObject("spec").getJsonObject("affinity").getJsonObject("nodeAffinity");
      affinity.remove(REQUIRED);
      if (!terms.isEmpty()) {
        affinity.put(REQUIRED, JsonObject.of("nodeSelectorTerms", Selectors.toJson(terms)));
      }
    }
  }

  /** Null for a pod that has no readable record, such as one that an older Berth released. */
  static @Nullable Membership membership(ObjectMeta pod) {
    Map<String, String> annotations = Fields.map(pod.getAnnotations());
    String text = annotations.get(Names.RELEASED_FOR);
    if (text == null || text.equals("{}")) {
      return text == null ? null : Membership.NONE;
    }
    try {
      Object json = Json.decodeValue(text);
      Object vmi = Trees.at(json, "vmi");
      Object gang = Trees.at(json, "gang");
      return new Membership(
          Trees.at(json, "claims") == null
              ? ClaimUse.NONE
              : ClaimAnnotations.read(annotations.get(Names.CLAIMS), false),
          vmi == null
              ? null
              : new Ref(
                  ObjectKind.VMI,
                  Trees.string(vmi, "uid"),
                  new Key(Fields.text(pod.getNamespace()), Trees.string(vmi, "name"))),
          gang == null ? null : gang(gang));
    } catch (DecodeException | NoSuchElementException unreadable) {
      return null;
    }
  }

  private static JsonObject write(Membership member) {
    Ref vmi = member.vmi();
    GangMarks gang = member.gang();
    return present(
        "claims",
        !member.use().isEmpty(),
        "vmi",
        vmi == null ? null : present("name", vmi.name(), "uid", vmi.uid()),
        "gang",
        gang == null ? null : write(gang));
  }

  private static JsonObject write(GangMarks gang) {
    TopologyRequest request = gang.request();
    return present(
        "kind",
        gang.kind().noun(),
        "name",
        gang.name(),
        "groupIndex",
        Fields.nonEmpty(gang.groupIndex()),
        "set",
        Fields.nonEmpty(gang.set()),
        "size",
        gang.size(),
        "queued",
        gang.queued(),
        "controller",
        gang.controller(),
        "required",
        request.required(),
        "preferred",
        request.preferred(),
        "unconstrained",
        request.unconstrained(),
        "sliceLevel",
        request.sliceLevel(),
        "sliceSize",
        request.sliceSize(),
        "group",
        request.group(),
        "conflict",
        request.conflict(),
        "automatic",
        gang.automatic(),
        "minMembers",
        gang.minMembers());
  }

  private static GangMarks gang(Object json) {
    return new GangMarks(
        Stream.of(GangKind.values())
            .filter(kind -> kind.noun().equals(text(json, "kind")))
            .findAny()
            .orElseThrow(),
        Trees.string(json, "name").intern(),
        Trees.string(json, "groupIndex"),
        Trees.string(json, "set").intern(),
        text(json, "size"),
        new TopologyRequest(
            text(json, "required"),
            text(json, "preferred"),
            Trees.at(json, "unconstrained") != null,
            text(json, "sliceLevel"),
            text(json, "sliceSize"),
            text(json, "group"),
            text(json, "conflict")),
        Trees.at(json, "queued") != null,
        text(json, "controller"),
        Trees.at(json, "automatic") != null,
        text(json, "minMembers"));
  }

  private static @Nullable String text(Object json, String key) {
    return Trees.at(json, key) instanceof String text ? text.intern() : null;
  }

  /** An object of these keys and values, without those that are null or false. */
  private static JsonObject present(@Nullable Object... members) {
    JsonObject json = new JsonObject();
    for (int i = 0; i < members.length; i += 2) {
      if (members[i + 1] != null && !Boolean.FALSE.equals(members[i + 1])) {
        json.put(String.valueOf(members[i]), members[i + 1]);
      }
    }
    return json;
  }
}
