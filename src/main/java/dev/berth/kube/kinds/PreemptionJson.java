package dev.berth.kube.kinds;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNull;

import dev.berth.api.GpuPreemption;
import dev.berth.core.model.Key;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Tier;
import dev.berth.core.model.preemption.Cause;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.core.model.preemption.PreemptionRecord.Move;
import dev.berth.core.model.preemption.PreemptionRecord.Room;
import dev.berth.core.model.preemption.PreemptionRecord.Victim;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.GangJson;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Jsons;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.vertx.core.json.JsonObject;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A GPUPreemption, to and from the API's form. What is written reads back equal. */
public final class PreemptionJson {
  private PreemptionJson() {}

  /** The whole object. With a version, it replaces only that version. */
  public static JsonObject write(PreemptionRecord record, @Nullable String version) {
    GpuPreemption object = new GpuPreemption();
    object.getMetadata().setName(record.name());
    object.getMetadata().setResourceVersion(version);
    object.setSpec(
        new GpuPreemption.Spec(
            write(record.waiter()),
            nonEmpty(record.tier().label()),
            Fields.withMillis(record.notBefore()),
            nonEmpty(record.room().stream().map(PreemptionJson::write).toList()),
            nonEmpty(record.victims().stream().map(PreemptionJson::write).toList())));
    object.setStatus(new GpuPreemption.Status(record.phase()));
    return Jsons.of(object);
  }

  /**
   * A victim with a cause that a later version has added is left out, so nobody is evicted for a
   * rule that is not known here.
   */
  public static PreemptionFact read(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    GpuPreemption.Spec spec =
        requireNonNull(
            Jsons.part(object, "spec", GpuPreemption.Spec.class), "a preemption has a spec");
    GpuPreemption.Status status = Jsons.part(object, "status", GpuPreemption.Status.class);
    PreemptionRecord record =
        new PreemptionRecord(
            read(spec.waiter()),
            Tier.of(text(spec.tier())),
            Fields.time(spec.notBefore()),
            list(spec.room()).stream().map(PreemptionJson::read).toList(),
            list(spec.victims()).stream().flatMap(victim -> read(victim).stream()).toList(),
            status != null && "Evicting".equals(status.phase()));
    return new PreemptionFact(
        Fields.ref(ObjectKind.PREEMPTION, meta),
        Fields.time(meta.getCreationTimestamp()),
        BerthFacts.stored(meta),
        record);
  }

  private static GpuPreemption.Subject write(Ref ref) {
    return new GpuPreemption.Subject(
        ApiType.of(ref.kind()).kind(),
        ref.namespace(),
        ref.name(),
        ref.kind() == ObjectKind.GANG ? null : ref.uid());
  }

  private static GpuPreemption.Room write(Room room) {
    Move move = room.move();
    return new GpuPreemption.Room(
        room.node(),
        GangJson.write(room.demand()),
        nonEmpty(room.groups()),
        move == null ? null : write(move.pod()),
        move == null ? null : move.controller());
  }

  private static GpuPreemption.Victim write(Victim victim) {
    return new GpuPreemption.Victim(
        victim.cause().label(),
        nonEmpty(victim.tier().label()),
        write(victim.unit()),
        Fields.withMillis(victim.releasedAt()),
        nonEmpty(victim.slots()),
        nonEmpty(
            victim.pods().stream()
                .map(pod -> new GpuPreemption.VictimPod(pod.name(), pod.uid()))
                .toList()));
  }

  private static Ref read(GpuPreemption.Subject subject) {
    Key key = new Key(subject.namespace(), subject.name());
    return subject.kind().equals("GPUGang")
        ? Ref.ofGang(key)
        : new Ref(
            subject.kind().equals("Pod") ? ObjectKind.POD : ObjectKind.CLAIM,
            text(subject.uid()),
            key);
  }

  private static Room read(GpuPreemption.Room room) {
    GpuPreemption.Subject moved = room.successorOf();
    return new Room(
        room.nodeName(),
        GangJson.read(room.holds()),
        list(room.groups()),
        moved == null ? null : new Move(read(moved), text(room.controller())));
  }

  private static Optional<Victim> read(GpuPreemption.Victim victim) {
    Ref unit = read(victim.unit());
    return Cause.of(victim.cause())
        .map(
            cause ->
                new Victim(
                    cause,
                    Tier.of(text(victim.tier())),
                    unit,
                    Fields.time(victim.releasedAt()),
                    list(victim.slots()),
                    list(victim.pods()).stream()
                        .map(
                            pod ->
                                new Ref(
                                    ObjectKind.POD,
                                    pod.uid(),
                                    new Key(unit.namespace(), pod.name())))
                        .toList()));
  }
}
