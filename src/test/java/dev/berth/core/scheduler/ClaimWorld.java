package dev.berth.core.scheduler;

import static dev.berth.core.scheduler.CustomStore.CLAIM;
import static dev.berth.core.scheduler.CustomStore.VM;
import static dev.berth.core.scheduler.CustomStore.VMI;
import static dev.berth.testing.Custom.vmi;
import static dev.berth.testing.TestNode.node;
import static dev.berth.testing.TestPod.pod;
import static java.util.Objects.requireNonNull;

import dev.berth.api.Names;
import dev.berth.core.commands.Command;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.Report;
import dev.berth.kube.convert.BerthFacts;
import dev.berth.testing.Custom;
import dev.berth.testing.TestNode;
import dev.berth.testing.TestPod;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.fabric8.kubernetes.api.model.PodCondition;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A pretend cluster with the words that tests of claims use. They play KubeVirt's part by hand. */
class ClaimWorld {
  static final Duration GRACE = Duration.ofMinutes(5);

  final World world;
  final CustomStore custom;

  ClaimWorld() {
    this(List.of());
  }

  ClaimWorld(List<String> settings) {
    world =
        settings.isEmpty()
            ? new World()
            : new World(
                Stream.concat(Stream.of(TestNode.LEVELS), settings.stream())
                    .toArray(String[]::new));
    custom = world.store.custom;
  }

  /** Adds nodes, pods and other objects, in order, and lets placement come to rest. */
  void given(Object... objects) {
    for (Object object : objects) {
      if (object instanceof TestNode node) {
        world.add(node);
      } else if (object instanceof TestPod pod) {
        world.add(pod);
      } else if (object instanceof List<?> several) {
        several.forEach(each -> world.add((TestPod) each));
      } else {
        custom.put(((Custom) object).build());
      }
    }
    settle();
  }

  /** Comes to rest, with the statuses that are written after a short pause. */
  void settle() {
    world.settle().pass(Duration.ofMillis(300)).settle();
  }

  void pass(Duration time) {
    world.pass(time);
    settle();
  }

  TestNode down(String name, int gpus) {
    return node(name, gpus).notReadySince(world.now());
  }

  /**
   * Makes a VMI, owned by the VM of its name if there is one, and its launcher, named {@code
   * NAME-pod}.
   */
  void start(String name, String claims, int gpus) {
    start(name, claims, pod(name + "-pod").gpus(gpus));
  }

  void start(String name, String claims, TestPod launcher) {
    create(vmi(name, claims), launcher);
    settle();
  }

  void create(Custom instance, TestPod launcher) {
    GenericKubernetesResource vmi = instance.build();
    GenericKubernetesResource vm = custom.get(VM, vmi.getMetadata().getName());
    if (vm != null) {
      vmi.getMetadata().getOwnerReferences().add(Custom.controlledBy(vm));
    }
    custom.put(vmi);
    launch(vmi.getMetadata().getName(), launcher);
  }

  void launch(String name, TestPod launcher) {
    GenericKubernetesResource vmi = custom.get(VMI, name);
    launcher
        .in(vmi.getMetadata().getNamespace())
        .labelled("kubevirt.io", "virt-launcher")
        .annotated(Names.CLAIMS, vmi.getMetadata().getAnnotations().get(Names.CLAIMS));
    launcher.build().getMetadata().getOwnerReferences().add(Custom.controlledBy(vmi));
    world.add(launcher);
    custom.edit(
        VMI,
        name,
        stored ->
            Custom.put(
                stored, "", "status", "activePods", launcher.build().getMetadata().getUid()));
  }

  /** Binds a released launcher, and has its VMI run there. */
  void run(String name) {
    bind(name);
    settle();
  }

  void bind(String name) {
    String node = requireNonNull(world.pin(name + "-pod"), name + " was not released");
    world.store.edit(name + "-pod", pod -> pod.getSpec().setNodeName(node));
    custom.edit(
        VMI,
        name,
        vmi -> {
          Custom.put(vmi, "Running", "status", "phase");
          Custom.put(vmi, node, "status", "nodeName");
        });
  }

  void stop(String name) {
    world.store.deletePod(name + "-pod");
    custom.delete(VMI, name);
    settle();
  }

  void refuse(String pod) {
    PodCondition refused =
        new PodCondition(
            null, null, "no volume slots.", null, "Unschedulable", "False", "PodScheduled");
    world.store.edit(pod, stored -> stored.getStatus().getConditions().add(refused));
    world.settle().pass(Duration.ofSeconds(30));
  }

  ClaimFact stored(String claim) {
    return BerthFacts.claim(custom.get(CLAIM, claim));
  }

  /** A claim's phase, node and reason for waiting, such as "Lost a Capacity". */
  String state(String claim) {
    ClaimFact fact = stored(claim);
    return Stream.of(
            fact.status().phase().label(),
            fact.status().node(),
            fact.waiting() == null ? null : fact.waiting().reason())
        .filter(Objects::nonNull)
        .collect(Collectors.joining(" "));
  }

  List<String> states(String... claims) {
    return Stream.of(claims).map(this::state).toList();
  }

  String message(String claim) {
    return stored(claim).waiting().message();
  }

  /** The node that a pod was released to, or the reason that it waits. */
  String fate(String pod) {
    return world.pin(pod) != null ? world.pin(pod) : world.condition(pod).reason();
  }

  Report.OfClass classStatus(String name) {
    return (Report.OfClass) BerthFacts.gpuClass(custom.get(CustomStore.CLASS, name)).shown();
  }

  List<String> alarms(String className) {
    return classStatus(className).conditions().stream()
        .filter(Report.Condition::holds)
        .map(Report.Condition::reason)
        .toList();
  }

  Report.OfBudget budgetStatus(String name) {
    return (Report.OfBudget) BerthFacts.budget(custom.get(CustomStore.BUDGET, name)).shown();
  }

  List<String> evicted() {
    return world.logged(Command.Evict.class).stream()
        .map(evict -> evict.subject().phrase())
        .distinct()
        .toList();
  }
}
