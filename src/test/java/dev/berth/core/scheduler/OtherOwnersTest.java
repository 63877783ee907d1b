package dev.berth.core.scheduler;

import static dev.berth.testing.Custom.budget;
import static org.assertj.core.api.Assertions.assertThat;

import dev.berth.api.GangNames;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;
import dev.berth.core.model.gang.Slot;
import dev.berth.core.model.gang.SlotSet;
import dev.berth.core.model.template.LimitRangeFact;
import dev.berth.core.model.template.RuntimeClassFact;
import dev.berth.kube.convert.Selectors;
import dev.berth.testing.Custom;
import dev.berth.testing.TestPod;
import dev.berth.testing.Yaml;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The owners of other projects, with the pods that their controllers and webhooks make. */
class OtherOwnersTest extends GangWorld {
  private static final String PREFERS = "{berth.dev/topology-preferred: rack}";
  private static final String GPU_TAINT =
      "tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]";

  private static TestPod automatic(TestPod pod) {
    return pod.annotated(GangNames.AUTOMATIC, "true");
  }

  private TestPod ofKubeflow(GenericKubernetesResource job, String type, int index) {
    return automatic(
            from(
                job,
                job.get("spec", "pytorchReplicaSpecs", type, "template"),
                type.substring(0, 1) + index))
        .labelled(GangNames.KUBEFLOW_NAME, "t")
        .labelled(GangNames.KUBEFLOW_SET, type.toLowerCase(Locale.ROOT))
        .labelled(GangNames.KUBEFLOW_INDEX, Integer.toString(index));
  }

  private GenericKubernetesResource pyTorchJob(String more, String worker) {
    return owner(
        "kubeflow.org/v1",
        "PyTorchJob",
        "t",
        "{%s pytorchReplicaSpecs: {Master: {template: %s}, Worker: {replicas: 2, template: %s}}}"
            .formatted(more, template("{}", 1), worker));
  }

  private GenericKubernetesResource rayCluster(int replicas) {
    return owner(
        "ray.io/v1",
        "RayCluster",
        "r",
        "{headGroupSpec: {template: %s}, workerGroupSpecs: [{groupName: gpu, minReplicas: 2, replicas: %d, maxReplicas: 4, template: %s}, {groupName: cpu, minReplicas: 1, template: %s}]}"
            .formatted(template(IN_RACK, 0), replicas, template(IN_RACK, 1), template("{}", 0)));
  }

  private static TestPod ofRay(
      GenericKubernetesResource cluster, String name, String group, int gpus) {
    return from(cluster, Yaml.json(template(IN_RACK, gpus)).getMap(), name)
        .labelled(GangNames.RAY_CLUSTER, "r")
        .labelled(GangNames.RAY_GROUP, group);
  }

  private TestPod ofJobSet(
      GenericKubernetesResource jobSet, String set, int job, int index, String annotations) {
    GenericKubernetesResource made = owner("batch/v1", "Job", set + job, "{}");
    custom.edit(
        "Job",
        set + job,
        stored -> stored.getMetadata().setOwnerReferences(List.of(Custom.controlledBy(jobSet))));
    return from(made, Yaml.json(template(annotations, 1)).getMap(), set + job + index)
        .labelled(GangNames.JOBSET_NAME, "js")
        .labelled(GangNames.JOBSET_SET, set)
        .labelled(GangNames.JOBSET_JOB, Integer.toString(job))
        .labelled(GangNames.JOB_INDEX, Integer.toString(index))
        .labelled("jobset.sigs.k8s.io/job-key", set + job);
  }

  private GenericKubernetesResource exclusiveJobSet(String level) {
    return owner(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        "js",
        "{replicatedJobs: [{name: w, replicas: 2, template: {metadata: {annotations: {%s: %s}}, spec: {parallelism: 2, template: %s}}}]}"
            .formatted(GangNames.JOBSET_EXCLUSIVE, level, template(PREFERS, 1)));
  }

  private TestPod leader(GenericKubernetesResource jobSet, int job) {
    String term =
        "{requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack, namespaceSelector: {}, labelSelector: {matchExpressions: [{key: jobset.sigs.k8s.io/job-key, operator: Exists}, {key: jobset.sigs.k8s.io/job-key, operator: %s, values: [w%d]}]}}]}";
    return ofJobSet(jobSet, "w", job, 0, PREFERS)
        .spec(
            "affinity: {podAffinity: %s, podAntiAffinity: %s}"
                .formatted(term.formatted("In", job), term.formatted("NotIn", job)));
  }

  @Test
  void anAutomaticGangStartsAllOrNoneFromItsFirstPod() {
    GenericKubernetesResource job = pyTorchJob("", template("{}", 1));
    given(host("a1x", 4), budget("team").limit("total", 2), ofKubeflow(job, "Master", 0));
    assertThat(world.condition("M0").message())
        .startsWith("3 GPUs")
        .endsWith("it can never start under this limit");
    given(budget("team").limit("total", 3));
    assertThat(slots()).isEqualTo("a1x a1x a1x");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "elasticPolicy: {minReplicas: 2},",
        "runPolicy: {schedulingPolicy: {minAvailable: 2}},"
      })
  void aKubeflowJobsOwnMinimumCounts(String minimum) {
    GenericKubernetesResource job = pyTorchJob(minimum, template("{}", 1));
    given(
        host("a1x", 2),
        ofKubeflow(job, "Worker", 1),
        ofKubeflow(job, "Worker", 0),
        ofKubeflow(job, "Master", 0));
    assertThat(fate("M0") + " " + fates("W", 2)).isEqualTo("a1x a1x Capacity");
  }

  @Test
  void aTemplateWithNoGpuIsNoPartOfAnAutomaticGang() {
    given(
        host("a1x", 1),
        ofKubeflow(
            pyTorchJob("", template("{}", 1).replace("nvidia.com/gpu", "example.com/nic")),
            "Master",
            0));
    assertThat(slots()).isEqualTo("a1x");
  }

  @Test
  void aRayClusterStartsAtItsMinimumInOneRackAndFollowsItsAutoscaler() {
    hosts(1, "a1x");
    hosts(3, "b1x");
    GenericKubernetesResource cluster = rayCluster(2);
    given(
        ofRay(cluster, "head", "headgroup", 0),
        ofRay(cluster, "w0", "gpu", 1),
        ofRay(cluster, "w1", "gpu", 1));
    assertThat(fate("head") + " " + fates("w", 2)).isEqualTo("b1x b1x b1x");
    rayCluster(9);
    given(ofRay(cluster, "w2", "gpu", 1), ofRay(cluster, "w3", "gpu", 1));
    assertThat(fates("w", 4)).isEqualTo("b1x b1x b1x Capacity");
    rayCluster(0);
    Stream.of("w0", "w3").forEach(world.store::deletePod);
    settle();
    assertThat(charged()).isEqualTo(2000);
  }

  @Test
  void aJobSetsStagesUseTheSameGpusInTurn() {
    String stage = "{name: %s, %s template: {spec: {parallelism: 2, template: %s}}}";
    GenericKubernetesResource jobSet =
        owner(
            "jobset.x-k8s.io/v1alpha2",
            "JobSet",
            "js",
            "{replicatedJobs: [%s, %s]}"
                .formatted(
                    stage.formatted("a", "", template(IN_RACK, 1)),
                    stage.formatted(
                        "b", "dependsOn: [{name: a, status: Complete}],", template(IN_RACK, 1))));
    given(
        host("a1x", 2), ofJobSet(jobSet, "a", 0, 0, IN_RACK), ofJobSet(jobSet, "a", 0, 1, IN_RACK));
    assertThat(fates("a0", 2)).isEqualTo("a1x a1x");
    Stream.of("a00", "a01").forEach(pod -> finish(pod, "Succeeded"));
    custom.edit(
        "JobSet",
        "js",
        stored ->
            Custom.put(
                stored,
                List.of(Map.of("name", "a", "succeeded", 1)),
                "status",
                "replicatedJobsStatus"));
    settle();
    assertThat(charged()).isZero();
    given(ofJobSet(jobSet, "b", 0, 0, IN_RACK));
    assertThat(fate("b00") + " " + charged()).isEqualTo("a1x 2000");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void eachJobWithAnExclusiveTopologyGetsARackOfItsOwn(int gpus) {
    hosts(gpus, "a1x", "a1y", "a2x", "a2y");
    GenericKubernetesResource jobSet = exclusiveJobSet("rack");
    given(leader(jobSet, 0), leader(jobSet, 1));
    given(
        Stream.of(0, 1)
            .map(
                job ->
                    ofJobSet(jobSet, "w", job, 1, PREFERS)
                        .spec("nodeSelector: {rack: a%d}".formatted(job + 1)))
            .toList());
    assertThat(fates("w0", 2) + " " + fates("w1", 2)).matches("a1. a1. a2. a2.");
  }

  @Test
  void onePodsRulesDoNotStandForThoseOfTheOthers() {
    String term =
        "affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {role: last}}}]}}";
    hosts(3, "a1x", "a1y");
    given(
        member("g", 3, 0).gpus(1).spec(term.formatted("podAffinity")),
        member("g", 3, 1).gpus(1).spec(term.formatted("podAntiAffinity")),
        member("g", 3, 2).gpus(1).labelled("role", "last"));
    assertThat(fates("g", 3)).isEqualTo("a1y a1x a1y");
  }

  @Test
  void anExclusiveTopologyThatIsNoLevelIsNamed() {
    given(host("a1x", 4), leader(exclusiveJobSet("pool"), 0));
    assertThat(world.condition("w00").message())
        .endsWith("its exclusive topology, \"pool\", is not among Berth's topology.levels");
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void workersThatDoNotExistYetGetTheTolerationsThatAdmissionWillAdd(int leaderGpus) {
    GenericKubernetesResource set =
        owner(
            "leaderworkerset.x-k8s.io/v1",
            "LeaderWorkerSet",
            "l",
            "{leaderWorkerTemplate: {size: 2, leaderTemplate: %s, workerTemplate: %s}}"
                .formatted(template(IN_RACK, leaderGpus), template(IN_RACK, 1)));
    TestPod leader =
        from(set, set.get("spec", "leaderWorkerTemplate", "leaderTemplate"), "leader")
            .labelled(GangNames.LWS_NAME, "l")
            .labelled(GangNames.LWS_GROUP, "0")
            .labelled(GangNames.LWS_INDEX, "0");
    given(
        leaderGpus == 0 ? host("a1x", 0) : host("a1x", 1).tainted(Resources.GPU),
        host("a1y", 1).tainted(Resources.GPU),
        leaderGpus == 0 ? leader : leader.spec(GPU_TAINT));
    assertThat(slots()).contains("a1x", "a1y");
  }

  @Test
  void aTemplateIsPlannedWithItsLimitRangeItsRuntimeClassItsHostPortsAndTheSidecarOfAnotherPod() {
    world.store.put(
        new LimitRangeFact("range", new Key("team", "range"), Resources.of(Resources.CPU, 1000)));
    world.store.put(
        new RuntimeClassFact(
            "kata",
            "kata",
            Resources.of(Resources.CPU, 250),
            Selectors.ofLabels(Map.of("block", "b")),
            List.of()));
    GenericKubernetesResource job =
        pyTorchJob(
            "",
            template("{}", 1)
                .replace("spec: {", "spec: {runtimeClassName: kata, hostNetwork: true, ")
                .replace("name: main,", "name: main, ports: [{containerPort: 80}],"));
    hosts(4, "a1x", "b1x", "b1y");
    given(ofKubeflow(job, "Master", 0).limit("cpu", "1100m"));
    SlotSet workers = record().sets().get(1);
    assertThat(workers.demand().requests().get(Resources.CPU)).isEqualTo(1000 + 250 + 100);
    assertThat(workers.slots()).extracting(Slot::node).containsExactly("b1x", "b1y");
  }
}
