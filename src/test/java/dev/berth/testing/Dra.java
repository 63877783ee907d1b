package dev.berth.testing;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The objects of Dynamic Resource Allocation, as NVIDIA's driver and its users write them. */
public final class Dra {
  public static final String DRIVER = "gpu.nvidia.com";
  public static final String SETTING = "gpuDrivers=gpu.nvidia.com=nvidia.com/gpu";
  public static final String GPU = "gpu.nvidia.com";
  public static final String MIG = "mig.nvidia.com";
  public static final String CHANNEL = "channel.nvidia.com";
  public static final String CHANNEL_DRIVER = "compute-domain.nvidia.com";

  /** Tells {@link Promises} that a node's extended resources may come from DRA. */
  static final String NODE_LABEL = "test.berth.dev/dra";

  /** No test gives such a node more. */
  static final int MOST_GPUS = 8;

  private Dra() {}

  public static List<Custom> deviceClasses() {
    String ofType = "device.driver == '%1$s' && device.attributes['%1$s'].type == '%2$s'";
    return List.of(
        deviceClass(GPU, ofType.formatted(DRIVER, "gpu"))
            .spec("extendedResourceName", "nvidia.com/gpu"),
        deviceClass(MIG, ofType.formatted(DRIVER, "mig")),
        deviceClass(CHANNEL, ofType.formatted(CHANNEL_DRIVER, "channel")));
  }

  public static Custom deviceClass(String name, String selector) {
    return object(
        "DeviceClass", name, "{selectors: [{cel: {expression: \"%s\"}}]}".formatted(selector));
  }

  /** A GPUClass with no device plugin. */
  public static Custom draClass(String name, String deviceClass, String... selector) {
    Map<String, String> dra = new HashMap<>(Map.of("deviceClassName", deviceClass));
    Stream.of(selector).forEach(each -> dra.put("selector", each));
    return Custom.gpuClass(name).spec("source", Map.of("dra", dra));
  }

  /** A node with no device plugin. */
  public static TestNode draNode(String name) {
    TestNode node = TestNode.node(name, 0).labelled(NODE_LABEL, "true");
    node.build().getStatus().getAllocatable().remove("nvidia.com/gpu");
    return node;
  }

  /** The GPUs of a node, named gpu-0 and so on. Each is a product, or a MIG profile. */
  public static Custom gpus(String node, String... kinds) {
    return slice(
        node,
        DRIVER,
        IntStream.range(0, kinds.length)
            .mapToObj(i -> device(node, i, kinds[i], ""))
            .toArray(String[]::new));
  }

  public static Custom gpus(String node, int count) {
    return gpus(node, Collections.nCopies(count, "A100").toArray(String[]::new));
  }

  /** {@code more} are further fields, each with a comma after it. */
  public static String device(String node, int number, String kind, String more) {
    String own =
        kind.matches("\\dg\\..*")
            ? "type: {string: mig}, profile: {string: %s}, parentUUID: {string: GPU-%s}"
                .formatted(kind, node)
            : "type: {string: gpu}, productName: {string: NVIDIA %s}".formatted(kind);
    return "{name: gpu-%d, %s attributes: {%s, uuid: {string: GPU-%s-%1$d}}, capacity: {memory: {value: 40Gi}}}"
        .formatted(number, more, own, node);
  }

  public static Custom channel(String node) {
    return slice(node, CHANNEL_DRIVER, "{name: channel-0, attributes: {type: {string: channel}}}");
  }

  public static Custom slice(String node, String driver, String... devices) {
    return object(
        "ResourceSlice",
        node + "-" + driver,
        "{driver: %s, nodeName: %s, pool: {name: %2$s, generation: 1, resourceSliceCount: 1}, devices: [%s]}"
            .formatted(driver, node, String.join(", ", devices)));
  }

  /** A request for devices of a class, with these further fields. */
  public static String request(String name, String deviceClass, String... more) {
    return "{name: %s, exactly: {deviceClassName: %s%s}}"
        .formatted(
            name,
            deviceClass,
            Stream.of(more).map(each -> ", " + each).collect(Collectors.joining()));
  }

  public static String where(String attribute, String value) {
    return selecting("device.attributes['%s'].%s == '%s'".formatted(DRIVER, attribute, value));
  }

  public static String selecting(String expression) {
    return "selectors: [{cel: {expression: \"%s\"}}]".formatted(expression);
  }

  public static Custom template(String name, String... requests) {
    return object(
        "ResourceClaimTemplate",
        name,
        "{spec: {devices: {requests: [%s]}}}".formatted(String.join(", ", requests)));
  }

  public static Custom resourceClaim(String name, String... requests) {
    return object(
        "ResourceClaim",
        name,
        "{devices: {requests: [%s]}}".formatted(String.join(", ", requests)));
  }

  public static TestPod fromTemplate(String pod, String template) {
    return TestPod.pod(pod)
        .spec("resourceClaims: [{name: gpu, resourceClaimTemplateName: %s}]".formatted(template));
  }

  public static TestPod naming(String pod, String claim) {
    return TestPod.pod(pod)
        .spec("resourceClaims: [{name: gpu, resourceClaimName: %s}]".formatted(claim));
  }

  private static Custom object(String kind, String name, String spec) {
    return Custom.of(
        "{apiVersion: resource.k8s.io/v1, kind: %s, metadata: {name: %s}, spec: %s}"
            .formatted(kind, name, spec));
  }
}
