package dev.berth.testing;

import dev.berth.api.GangNames;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.ResourceRequirements;

/** Builds a pod as a user would write it. */
public final class TestPod {
  private Pod pod;

  private TestPod(String name) {
    // The model's builders are too slow for tests that make pods by the hundred thousand.
    Container main = new Container();
    main.setName("main");
    main.setImage("workload");
    main.setResources(new ResourceRequirements());
    pod = new Pod();
    pod.setMetadata(new ObjectMeta());
    pod.getMetadata().setName(name);
    pod.setSpec(new PodSpec());
    pod.getSpec().getContainers().add(main);
  }

  public static TestPod pod(String name) {
    return new TestPod(name);
  }

  public TestPod gpus(int count) {
    return limit("nvidia.com/gpu", Integer.toString(count));
  }

  public TestPod limit(String resource, String amount) {
    pod.getSpec()
        .getContainers()
        .get(0)
        .getResources()
        .getLimits()
        .put(resource, new Quantity(amount));
    return this;
  }

  public TestPod fraction(String fraction) {
    return annotated("gpu-fraction", fraction);
  }

  public TestPod memory(int mib) {
    return annotated("gpu-memory", Integer.toString(mib));
  }

  public TestPod devices(int count) {
    return annotated("gpu-fraction-num-devices", Integer.toString(count));
  }

  /** A plain pod of a gang. */
  public TestPod inGang(String gang, int size) {
    return labelled(GangNames.GANG, gang).annotated(GangNames.SIZE, Integer.toString(size));
  }

  /** For a pod that no API server admits, which would set this from its PriorityClass. */
  public TestPod priority(int priority) {
    pod.getSpec().setPriority(priority);
    return this;
  }

  public TestPod requiring(String level) {
    return annotated(GangNames.REQUIRED, level);
  }

  public TestPod annotated(String key, String value) {
    pod.getMetadata().getAnnotations().put(key, value);
    return this;
  }

  public TestPod labelled(String key, String value) {
    pod.getMetadata().getLabels().put(key, value);
    return this;
  }

  public TestPod in(String namespace) {
    pod.getMetadata().setNamespace(namespace);
    return this;
  }

  /** Sets the node name, which bypasses Berth and the scheduler. */
  public TestPod on(String node) {
    pod.getSpec().setNodeName(node);
    return this;
  }

  public TestPod spec(String yaml) {
    return with("spec:\n" + yaml.indent(2));
  }

  public TestPod with(String yaml) {
    pod = Yaml.merge(pod, yaml, Pod.class);
    return this;
  }

  public Pod build() {
    return pod;
  }
}
