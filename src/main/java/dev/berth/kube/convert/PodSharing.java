package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;

import dev.berth.api.GpuProbe;
import dev.berth.api.KaiNames;
import dev.berth.api.Names;
import dev.berth.core.model.Resources;
import dev.berth.core.model.pod.GpuReport;
import dev.berth.core.model.pod.SharedMaps;
import dev.berth.core.model.pod.Sharing;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.core.sharing.ShareRequests;
import dev.berth.core.sharing.SharingNames;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads and writes the marks of GPU sharing on a pod. */
public final class PodSharing {
  private PodSharing() {}

  public static ShareRequest request(Pod pod) {
    PodSpec spec = pod.getSpec();
    boolean limitsGpus =
        Stream.concat(list(spec.getInitContainers()).stream(), list(spec.getContainers()).stream())
            .anyMatch(
                c ->
                    c.getResources() != null
                        && Fields.resources(c.getResources().getLimits()).get(Resources.GPU) > 0);
    return ShareRequests.read(
        map(pod.getMetadata().getAnnotations()),
        new ShareRequests.Containers(
            names(spec.getInitContainers()), names(spec.getContainers()), limitsGpus));
  }

  public static boolean isGroupLabel(String key) {
    return key.equals(KaiNames.GROUP) || key.startsWith(KaiNames.GROUP_PREFIX);
  }

  /** The labels that make a pod a sharer of these groups. */
  public static Map<String, String> groupLabels(List<String> groups) {
    return groupLabels(groups, groups.size() != 1);
  }

  /** The same, in the form for a pod with several devices or in that for a pod with one. */
  public static Map<String, String> groupLabels(List<String> groups, boolean several) {
    return !several
        ? Map.of(KaiNames.GROUP, groups.get(0))
        : groups.stream().collect(Collectors.toMap(id -> KaiNames.GROUP_PREFIX + id, id -> id));
  }

  /** The groups named by labels of either form. */
  public static List<String> groups(Map<String, String> labels) {
    return labels.entrySet().stream()
        .filter(label -> isGroupLabel(label.getKey()) && !Fields.text(label.getValue()).isEmpty())
        .map(Map.Entry::getValue)
        .distinct()
        .sorted()
        .toList();
  }

  static Sharing of(Pod pod, ShareRequest request) {
    Map<String, String> annotations = map(pod.getMetadata().getAnnotations());
    String stem = Fields.nonEmpty(annotations.get(KaiNames.SHARED_MAP));
    Sharing sharing =
        new Sharing(
            groups(map(pod.getMetadata().getLabels())),
            stem == null
                    || request instanceof ShareRequest.Invalid
                    || list(pod.getSpec().getContainers()).isEmpty()
                ? null
                : maps(
                    pod,
                    stem,
                    request instanceof ShareRequest.Valid valid
                        ? valid.container()
                        : new FractionContainer(false, 0)),
            report(pod, annotations),
            request instanceof ShareRequest.Invalid invalid ? invalid.problem() : null);
    return sharing.equals(Sharing.NONE) ? Sharing.NONE : sharing;
  }

  private static GpuReport report(Pod pod, Map<String, String> annotations) {
    if (!map(pod.getMetadata().getLabels()).containsKey(KaiNames.GROUP)) {
      return GpuReport.NONE;
    }
    Optional<GpuProbe.Result> probe = GpuProbe.result(pod);
    List<String> reported =
        Stream.concat(
                probe.flatMap(GpuProbe.Result::gpuId).stream(),
                Stream.ofNullable(Fields.nonEmpty(annotations.get(KaiNames.GPU_ID))))
            .toList();
    String recorded = Fields.nonEmpty(annotations.get(Names.GPU_ID));
    if (recorded != null) {
      return new GpuReport(
          recorded,
          true,
          reported.stream()
              .filter(id -> !id.equals(recorded))
              .findFirst()
              .map(id -> "now reports " + id + " in place of " + recorded)
              .orElse(null));
    }
    return reported.isEmpty()
        ? probe.map(failed -> new GpuReport(null, false, failed.problem())).orElse(GpuReport.NONE)
        : new GpuReport(reported.get(0), false, null);
  }

  /** A sidecar that was put first after Berth's webhook has moved the container, not its maps. */
  private static SharedMaps maps(Pod pod, String stem, FractionContainer place) {
    PodSpec spec = pod.getSpec();
    Container container =
        (place.init() ? spec.getInitContainers() : spec.getContainers()).get(place.index());
    Optional<String> read =
        list(container.getEnv()).stream()
            .filter(
                env -> KaiNames.VISIBLE_DEVICES.equals(env.getName()) && env.getValueFrom() != null)
            .flatMap(env -> Stream.ofNullable(env.getValueFrom().getConfigMapKeyRef()))
            .map(key -> Fields.text(key.getName()))
            .findFirst();
    return new SharedMaps(
        read.filter(name -> SharingNames.isMainMap(stem, name))
            .orElseGet(() -> SharingNames.mainMap(stem, place)),
        read.isPresent(),
        Fields.text(container.getName()));
  }

  private static List<String> names(@Nullable List<Container> containers) {
    return list(containers).stream().map(container -> Fields.text(container.getName())).toList();
  }
}
