package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.claim;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.commands.Outcome;
import dev.berth.core.model.Change;
import dev.berth.core.model.Fact;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.gang.GangFact;
import dev.berth.core.model.preemption.PreemptionFact;
import dev.berth.core.model.preemption.PreemptionRecord;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.kube.convert.BerthJson;
import dev.berth.kube.convert.GangJson;
import dev.berth.kube.convert.KaiFacts;
import dev.berth.kube.convert.KubeVirtFacts;
import dev.berth.kube.convert.KueueFacts;
import dev.berth.kube.convert.PodFacts;
import dev.berth.kube.devices.DeviceFacts;
import dev.berth.kube.kinds.OwnerFacts;
import dev.berth.kube.kinds.PreemptionJson;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.OwnerReference;
import io.vertx.core.json.JsonObject;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Berth's and KubeVirt's objects in a pretend cluster, with finalizers that work as the real ones
 * do.
 */
final class CustomStore {
  static final String CLAIM = "GPUClaim";
  static final String CLASS = "GPUClass";
  static final String BUDGET = "GPUBudget";
  static final String GANG = "GPUGang";
  static final String PREEMPTION = "GPUPreemption";
  static final String VMI = "VirtualMachineInstance";
  static final String VM = "VirtualMachine";

  final Map<List<String>, GenericKubernetesResource> objects = new LinkedHashMap<>();
  private final Store store;

  CustomStore(Store store) {
    this.store = store;
  }

  /** Creates an object, or replaces the given parts of the one that has its name. */
  GenericKubernetesResource put(GenericKubernetesResource object) {
    ObjectMeta meta = object.getMetadata();
    GenericKubernetesResource existing =
        objects.putIfAbsent(List.of(object.getKind(), meta.getName()), object);
    if (existing == null) {
      meta.setUid("uid-" + ++store.version);
      meta.setCreationTimestamp(store.stamp());
      meta.setGeneration(1L);
      if (meta.getNamespace() == null
          && !List.of(CLASS, BUDGET, PREEMPTION).contains(object.getKind())) {
        meta.setNamespace("team");
      }
    }
    edit(
        object.getKind(),
        meta.getName(),
        stored ->
            stored.getAdditionalProperties().putAll(Map.copyOf(object.getAdditionalProperties())));
    return get(object.getKind(), meta.getName());
  }

  GenericKubernetesResource get(String kind, String name) {
    return objects.get(List.of(kind, name));
  }

  List<String> names(String kind) {
    return objects.keySet().stream()
        .filter(key -> key.get(0).equals(kind))
        .map(key -> key.get(1))
        .toList();
  }

  Optional<GenericKubernetesResource> find(Ref ref) {
    return Optional.ofNullable(get(ApiType.of(ref.kind()).kind(), ref.name()))
        .filter(object -> object.getMetadata().getUid().equals(ref.uid()));
  }

  void edit(String kind, String name, Consumer<GenericKubernetesResource> change) {
    GenericKubernetesResource object = get(kind, name);
    change.accept(object);
    ObjectMeta meta = object.getMetadata();
    meta.setResourceVersion(Long.toString(++store.version));
    boolean gone = meta.getDeletionTimestamp() != null && meta.getFinalizers().isEmpty();
    store.promises.see(object, store.version, gone);
    if (gone) {
      objects.remove(List.of(kind, name));
      store.report(Change.gone(fact(object)));
    } else {
      store.report(Change.seen(fact(object)));
    }
  }

  void edit(Ref ref, Consumer<GenericKubernetesResource> change) {
    find(ref).ifPresent(object -> edit(object.getKind(), ref.name(), change));
  }

  void delete(String kind, String name) {
    edit(kind, name, object -> object.getMetadata().setDeletionTimestamp(store.stamp()));
  }

  static Fact fact(GenericKubernetesResource object) {
    return switch (object.getKind()) {
      case CLAIM -> BerthFacts.claim(object);
      case CLASS -> BerthFacts.gpuClass(object);
      case BUDGET -> BerthFacts.budget(object);
      case VMI -> KubeVirtFacts.vmi(object);
      case "Workload" -> KueueFacts.workload(object);
      case VM -> KubeVirtFacts.vm(object);
      case GANG -> GangJson.read(object);
      case PREEMPTION -> PreemptionJson.read(object);
      case "BindRequest" -> KaiFacts.bindRequest(object);
      case "DeviceClass" -> DeviceFacts.deviceClass(object);
      case "ResourceSlice" -> DeviceFacts.slice(object);
      case "ResourceClaim" -> DeviceFacts.claim(object);
      case "ResourceClaimTemplate" -> DeviceFacts.template(object);
      case "DeviceTaintRule" -> DeviceFacts.taintRule(object);
      case "PodGroup" -> KaiFacts.podGroup(object);
      case "KubeVirt" -> KubeVirtFacts.kubeVirt(object);
      default -> OwnerFacts.of(object, new ApiType("", "", object.getKind(), "", true));
    };
  }

  /** Carries out the first writes of a command, as the status verticle would. */
  Outcome write(Command.WriteClaims command, int upTo, String failure) {
    List<ClaimFact> latest = new ArrayList<>();
    for (Command.ClaimWrite write : command.writes().subList(0, upTo)) {
      Optional<GenericKubernetesResource> found = find(write.base().ref());
      if (found.isEmpty()) {
        return new Outcome.ClaimsWritten(command.id(), latest, Set.of(write.base().uid()), null);
      }
      ClaimFact now = BerthFacts.claim(found.get());
      if (!now.status().equals(write.base().status())
          || now.terminating() != write.base().terminating()) {
        latest.add(now);
        return new Outcome.ClaimsWritten(command.id(), latest, Set.of(), null);
      }
      edit(
          now.ref(),
          claim -> {
            setStatus(
                claim,
                BerthJson.claimStatus(
                    write.status(), BerthJson.waiting(write.condition(), Instant.EPOCH, 1)));
            claim
                .getMetadata()
                .setFinalizers(now.stored().finalizersWith(ClaimFact.FINALIZER, write.protect()));
          });
      latest.add(BerthFacts.claim(found.get()));
    }
    return new Outcome.ClaimsWritten(command.id(), latest, Set.of(), failure);
  }

  Outcome write(Command.WriteGang command) {
    String name = command.gang().name();
    if (command.record() == null) {
      Optional.ofNullable(get(GANG, name)).ifPresent(gang -> delete(GANG, name));
      return new Outcome.GangWritten(command.gang(), null, null);
    }
    GangFact written =
        GangJson.read(
            put(
                Yaml.as(
                    GangJson.write(command.gang(), command.record(), null),
                    GenericKubernetesResource.class)));
    assertThat(written.record()).as("what is read back").isEqualTo(command.record());
    return new Outcome.GangWritten(command.gang(), written, null);
  }

  /** Writes a GPUPreemption, if its grounds hold as the eviction verticle would read them. */
  Outcome write(Command.WritePreemption command) {
    String name = command.name();
    PreemptionRecord record = command.record();
    if (record == null) {
      Optional.ofNullable(get(PREEMPTION, name)).ifPresent(stored -> delete(PREEMPTION, name));
      return Outcome.PreemptionWritten.as(name, null);
    }
    if (command.grounds() != null && !holds(command.grounds(), record)) {
      return new Outcome.PreemptionWritten(name, null, null, true, Map.of());
    }
    PreemptionFact written =
        PreemptionJson.read(
            put(Yaml.as(PreemptionJson.write(record, null), GenericKubernetesResource.class)));
    assertThat(written.record()).as("what is read back").isEqualTo(record);
    return Outcome.PreemptionWritten.as(name, written);
  }

  private boolean holds(Command.Grounds grounds, PreemptionRecord record) {
    Ref waiter = grounds.waiter();
    return (waiter.kind() == ObjectKind.POD
            ? store.find(waiter).filter(pod -> PodFacts.of(pod).awaitsRelease()).isPresent()
            : find(waiter).map(BerthFacts::claim).filter(claim -> !claim.terminating()).isPresent())
        && grounds.budgets().stream()
            .allMatch(
                spec ->
                    get(BUDGET, spec.name()) != null
                        && BerthFacts.budget(get(BUDGET, spec.name())).spec().equals(spec))
        && record.victims().stream()
            .allMatch(
                victim ->
                    victim.isGang()
                        ? Optional.ofNullable(get(GANG, victim.unit().name()))
                            .map(gang -> GangJson.read(gang).record().start())
                            .filter(start -> start.at().equals(victim.releasedAt()))
                            .isPresent()
                        : store
                            .find(victim.unit())
                            .filter(pod -> !PodFacts.of(pod).finished())
                            .isPresent());
  }

  /** Carries out a command that has no outcome. */
  void carryOut(Command command) {
    if (command instanceof Command.Explain explain) {
      edit(
          explain.subject(),
          claim ->
              setStatus(
                  claim,
                  BerthJson.claimStatus(
                      BerthFacts.claim(claim).status(),
                      BerthJson.waiting(explain.condition(), explain.since(), 1))));
    } else if (command instanceof Command.Publish publish) {
      edit(publish.subject(), object -> setStatus(object, BerthJson.report(publish.report())));
    } else if (command instanceof Command.SetFinalizers set) {
      if (find(set.subject())
          .filter(object -> object.getMetadata().getResourceVersion().equals(set.version()))
          .isPresent()) {
        edit(set.subject(), object -> object.getMetadata().setFinalizers(set.finalizers()));
      }
    } else if (command instanceof Command.RecordRejections record) {
      edit(
          record.vm(),
          vm ->
              vm.getMetadata()
                  .getAnnotations()
                  .put(Names.REJECTED_NODES, BerthJson.rejections(record.rejections()).encode()));
    } else if (command instanceof Command.CreateClaim create
        && get(CLAIM, create.claim().name()) == null) {
      GenericKubernetesResource claim =
          claim(create.claim().name(), create.template().className(), create.template().count())
              .in(create.claim().namespace())
              .build();
      claim.getMetadata().getLabels().put(Names.TEMPLATE_CLAIM, "true");
      claim.getMetadata().getFinalizers().add(ClaimFact.FINALIZER);
      claim
          .getMetadata()
          .getOwnerReferences()
          .add(
              new OwnerReference(
                  "kubevirt.io/v1", null, null, VMI, create.vmi().name(), create.vmi().uid()));
      put(claim);
    } else if (command instanceof Command.Evict evict
        && evict.subject().kind() == ObjectKind.CLAIM) {
      find(evict.subject()).ifPresent(claim -> delete(CLAIM, evict.subject().name()));
    }
  }

  private static void setStatus(GenericKubernetesResource object, JsonObject status) {
    object.setAdditionalProperty("status", new JsonObject(status.encode()).getMap());
  }
}
