package dev.berth.kube;

import static dev.berth.kube.Fields.list;
import static dev.berth.kube.Fields.map;

import dev.berth.api.KaiNames;
import dev.berth.core.facts.Resources;
import dev.berth.core.facts.SharedMaps;
import dev.berth.core.facts.Sharing;
import dev.berth.core.sharing.FractionContainer;
import dev.berth.core.sharing.ShareRequest;
import dev.berth.core.sharing.ShareRequests;
import dev.berth.core.sharing.SharingNames;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodSpec;
import java.util.List;
import java.util.Map;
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
                        && map(c.getResources().getLimits()).containsKey(Resources.GPU));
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
            Fields.nonEmpty(annotations.get(KaiNames.GPU_ID)),
            request instanceof ShareRequest.Invalid invalid ? invalid.problem() : null);
    return sharing.equals(Sharing.NONE) ? Sharing.NONE : sharing;
  }

  private static SharedMaps maps(Pod pod, String stem, FractionContainer place) {
    PodSpec spec = pod.getSpec();
    Container container =
        (place.init() ? spec.getInitContainers() : spec.getContainers()).get(place.index());
    boolean devicesInMain =
        list(container.getEnv()).stream()
            .filter(env -> KaiNames.VISIBLE_DEVICES.equals(env.getName()))
            .anyMatch(
                env ->
                    env.getValueFrom() != null && env.getValueFrom().getConfigMapKeyRef() != null);
    return new SharedMaps(SharingNames.mainMap(stem, place), devicesInMain);
  }

  private static List<String> names(@Nullable List<Container> containers) {
    return list(containers).stream().map(container -> Fields.text(container.getName())).toList();
  }
}
