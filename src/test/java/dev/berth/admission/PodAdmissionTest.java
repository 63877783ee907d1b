package dev.berth.admission;

import static dev.berth.testing.TestPod.pod;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.config.Settings;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.Resources;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.DeviceInjection;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.convert.PodFacts;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Volume;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PodAdmissionTest {
  @Test
  void aSharersContainerIsPointedAtItsMaps() {
    JsonObject pod =
        admit(
            pod("p")
                .fraction("0.5")
                .annotated(KaiNames.SHARED_MAP, "A.b")
                .annotated("gpu-fraction-container-name", "setup")
                .spec(
                    "initContainers: [{name: setup, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}, {name: KEPT, value: x}]}]"),
            "sharing.hamiCore=true");
    assertThat(pod.getJsonObject("spec").getJsonArray("initContainers").getJsonObject(0))
        .isEqualTo(
            Yaml.json(
                """
                name: setup
                env:
                  - {name: KEPT, value: x}
                  - {name: NVIDIA_VISIBLE_DEVICES, valueFrom: {configMapKeyRef: {name: A.b-i0, key: NVIDIA_VISIBLE_DEVICES}}}
                  - {name: RUNAI_NUM_OF_GPUS, valueFrom: {configMapKeyRef: {name: A.b-i0, key: RUNAI_NUM_OF_GPUS}}}
                  - {name: GPU_PORTION, valueFrom: {configMapKeyRef: {name: A.b-i0, key: GPU_PORTION}}}
                  - {name: CUDA_DEVICE_MEMORY_LIMIT, valueFrom: {configMapKeyRef: {name: A.b-i0, key: CUDA_DEVICE_MEMORY_LIMIT, optional: true}}}
                envFrom: [{configMapRef: {name: A.b-i0-evar, optional: false}}]
                """));
    assertThat(Yaml.as(pod, Pod.class).getSpec().getVolumes())
        .extracting(Volume::getName)
        .containsExactly("a-b-i0-vol");
    assertThat(pod.getJsonObject("spec").getString("runtimeClassName")).isEqualTo("nvidia");
  }

  @Test
  void aSecondPassAddsNothing() {
    String[] all = {
      "sharing.hamiCore=true", "sharing.blockVisibleDevices=true", "adoptSchedulers=kai-scheduler"
    };
    JsonObject once =
        admit(
            pod("p")
                .fraction("0.5")
                .spec(
                    "{schedulerName: kai-scheduler, initContainers: [{name: i}], topologySpreadConstraints: [{topologyKey: zone, minDomains: 2, whenUnsatisfiable: DoNotSchedule}]}"),
            all);
    once.getJsonObject("spec")
        .getJsonArray("volumes")
        .getJsonObject(0)
        .getJsonObject("configMap")
        .put("defaultMode", 420);
    assertThat(admission(all).apply("team", once)).isEqualTo(Ruling.unchanged());
    assertThat(
            once.getJsonObject("metadata")
                .getJsonObject("annotations")
                .getString(Names.MIN_DOMAINS))
        .isEqualTo("zone=2");
  }

  @Test
  void aProxyThatIsPutFirstBetweenTwoPassesGetsNoShareAndLeavesNoStaleMap() {
    JsonObject once = admit(pod("p").fraction("0.5").annotated(KaiNames.SHARED_MAP, "s"));
    JsonArray containers =
        JsonArray.of(JsonObject.of("name", "sidecar"))
            .addAll(once.getJsonObject("spec").getJsonArray("containers"));
    once.getJsonObject("spec").put("containers", containers);
    // The API server may not call again.
    assertThat(PodFacts.of(Yaml.as(once, Pod.class)).sharing().maps())
        .isEqualTo(new SharedMaps("s-0", true, "main"));

    JsonObject twice = admit(once);

    assertThat(twice.encode()).contains("s-1-evar", "s-1-vol").doesNotContain("s-0");
    assertThat(twice.getJsonObject("spec").getJsonArray("containers").getJsonObject(0).fieldNames())
        .containsOnly("name");
    assertThat(PodFacts.of(Yaml.as(twice, Pod.class)).sharing().maps())
        .isEqualTo(new SharedMaps("s-1", true, "main"));
  }

  @Test
  void aMeshProxyThatWasInjectedFirstIsPassedOver() {
    JsonObject pod =
        admit(
            pod("p")
                .fraction("0.5")
                .annotated(KaiNames.SHARED_MAP, "s")
                .spec("containers: [{name: linkerd-proxy}, {name: app}]"));

    assertThat(PodFacts.of(Yaml.as(pod, Pod.class)).sharing().maps())
        .isEqualTo(new SharedMaps("s-1", true, "app"));
  }

  @Test
  void aPodWithOnlyAGeneratedNameGetsValidMapNames() {
    JsonObject pod = admit(pod(null).fraction("0.5").with("metadata: {generateName: train-}"));
    assertThat(
            pod.getJsonObject("metadata")
                .getJsonObject("annotations")
                .getString(KaiNames.SHARED_MAP))
        .matches("train-[a-z0-9]{7}-shared-gpu");
  }

  @Test
  void fieldsFromANewerKubernetesSurvive() {
    JsonObject pod =
        admit(pod("p").fraction("0.5").spec("containers: [{name: c, futureField: 1}]"));
    assertThat(
            pod.getJsonObject("spec")
                .getJsonArray("containers")
                .getJsonObject(0)
                .getInteger("futureField"))
        .isEqualTo(1);
  }

  @Test
  void aCopiedManifestLosesTheDecisionThatWasMadeForItsOriginal() {
    Pod pod =
        Yaml.as(
            admit(
                pod("p")
                    .gpus(1)
                    .annotated(Names.NODE, "a")
                    .annotated(Names.CHARGE, "[]")
                    .labelled(KaiNames.GROUP, "g")
                    .labelled("app", "x")),
            Pod.class);
    assertThat(pod.getMetadata().getAnnotations()).isEmpty();
    assertThat(pod.getMetadata().getLabels()).containsOnlyKeys("app");
  }

  @Test
  void aPodOfAnotherSchedulerIsOnlyGated() {
    Ruling ruling =
        admission()
            .apply(
                "team",
                Yaml.json(pod("p").fraction("0.5").spec("schedulerName: kai-scheduler").build()));
    assertThat(((Ruling.Allow) ruling).patch())
        .extracting(op -> ((JsonObject) op).getString("path"))
        .containsExactly("/spec/schedulingGates");
  }

  @Test
  void podsThatCannotOrNeedNotBeGatedAreLeftAlone() {
    BiFunction<String, JsonObject, Ruling> admission = admission("exemptNamespaces=infra");
    assertThat(admission.apply("infra", Yaml.json(pod("p").fraction("bad").build())))
        .isEqualTo(Ruling.unchanged());
    assertThat(admission.apply("team", Yaml.json(pod("p").gpus(0).build())))
        .isEqualTo(Ruling.unchanged());
    assertThat(admission.apply("team", Yaml.json(pod("p").gpus(1).on("a").build())))
        .isEqualTo(Ruling.unchanged());
    assertThat(
            ((Ruling.Allow)
                    admission.apply("team", Yaml.json(pod("p").fraction("0.5").on("a").build())))
                .warnings())
        .hasSize(1);
  }

  @Test
  void sharingCanBeTurnedOff() {
    assertThat(
            admission("sharing.enabled=false")
                .apply("team", Yaml.json(pod("p").fraction("0.5").build())))
        .isInstanceOf(Ruling.Refuse.class);
  }

  @Test
  void containersThatAskForNoGpuCanBeKeptFromAll() {
    String block = "sharing.blockVisibleDevices=true";
    Pod pod =
        Yaml.as(
            admit(
                pod("p")
                    .gpus(1)
                    .spec(
                        "initContainers: [{name: i, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]"),
                block),
            Pod.class);
    assertThat(pod.getSpec().getInitContainers().get(0).getEnv())
        .extracting(EnvVar::getValue)
        .containsExactly("void");
    assertThat(pod.getSpec().getContainers().get(0).getEnv()).isEmpty();

    TestPod greedy =
        pod("p")
            .spec(
                "containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}, env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]");
    assertThat(admission(block).apply("team", Yaml.json(greedy.build())))
        .isInstanceOf(Ruling.Refuse.class);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    team       | true  | {metadata: {annotations: {berth.dev/topology-required: rack}}}
    team       | true  | {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'true'}}}
    team       | false | {metadata: {annotations: {kueue.x-k8s.io/podset-unconstrained-topology: 'false'}}}
    team       | true  | {metadata: {labels: {berth.dev/gang: g}}}
    team       | true  | {metadata: {labels: {berth.dev/gang: g, kueue.x-k8s.io/queue-name: q}}}
    with-kueue | false | {metadata: {labels: {berth.dev/gang: g, kueue.x-k8s.io/queue-name: q}}}
    with-kueue | true  | {metadata: {labels: {berth.dev/gang: g, kueue.x-k8s.io/queue-name: q}, annotations: {gpu-fraction: '0.5'}}}
    team       | false | {metadata: {labels: {berth.dev/gang: g}, annotations: {kueue.x-k8s.io/workload: w}}}
    team       | false | {metadata: {labels: {berth.dev/gang: g}}, spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}}
    team       | false | {metadata: {labels: {berth.dev/gang: g}}, spec: {nodeName: a}}
    team       | false | {metadata: {labels: {berth.dev/gang: g}}, spec: {schedulerName: other}}
    """)
  void aPodOfAGangIsGatedUnlessItIsAnothersToPlace(String namespace, boolean gated, String yaml) {
    Ruling ruling = admission().apply(namespace, Yaml.json(pod("p").with(yaml).build()));
    assertThat(((Ruling.Allow) ruling).patch().encode().contains(Names.GATE)).isEqualTo(gated);
  }

  @Test
  void aGangOverTheLimitIsRefused() {
    TestPod huge = pod("p").inGang("g", 1).annotated(GangNames.SIZE, "9".repeat(500));
    assertThat(((Ruling.Refuse) admission().apply("team", Yaml.json(huge.build()))).message())
        .contains("limit of 5000")
        .hasSizeLessThan(250);
  }

  /** In a cluster with no claims, classes or budgets. Kueue is installed for one namespace. */
  private static BiFunction<String, JsonObject, Ruling> admission(String... assignments) {
    Lookups nothing =
        new Lookups() {
          @Override
          public Uni<List<Controllers.Link>> owners(String namespace, Owner controller) {
            return Uni.createFrom().item(List.of());
          }

          @Override
          public Uni<Optional<JsonObject>> priorityClass(String name) {
            return Uni.createFrom().item(Optional.empty());
          }

          @Override
          public Uni<AdmissionView> outlook(AdmissionView.Inquiry inquiry) {
            return Uni.createFrom()
                .item(
                    new AdmissionView(
                        Set.of(Resources.GPU),
                        false,
                        false,
                        null,
                        Map.of(),
                        null,
                        inquiry.namespace().equals("with-kueue")));
          }

          @Override
          public Uni<Optional<ClassSpec>> gpuClass(String name) {
            return Uni.createFrom().item(Optional.empty());
          }

          @Override
          public Uni<Optional<VmiFact>> vmi(Ref vmi) {
            return Uni.createFrom().item(Optional.empty());
          }

          @Override
          public Uni<List<UserChecks.Entry>> entries(String namespace, ClaimUse use) {
            return Uni.createFrom().item(List.of());
          }
        };
    Settings settings = Settings.load(null, List.of(assignments));
    PodAdmission admission =
        new PodAdmission(
            settings, nothing, () -> settings.sharing().injection(DeviceInjection.NONE));
    return (namespace, pod) -> admission.create(namespace, pod).await().indefinitely();
  }

  private static JsonObject admit(TestPod given, String... assignments) {
    return admit(Yaml.json(given.build()), assignments);
  }

  private static JsonObject admit(JsonObject pod, String... assignments) {
    for (Object item : ((Ruling.Allow) admission(assignments).apply("team", pod)).patch()) {
      JsonObject op = (JsonObject) item;
      List<String> path = List.of(op.getString("path").split("/"));
      pod.getJsonObject(path.get(1)).put(path.get(2), op.getValue("value"));
    }
    return new JsonObject(pod.encode());
  }
}
