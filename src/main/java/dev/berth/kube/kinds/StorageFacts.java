package dev.berth.kube.kinds;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.nonEmpty;
import static dev.berth.kube.json.Fields.text;
import static java.util.Objects.requireNonNullElse;

import dev.berth.core.model.Key;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.storage.AttachmentFact;
import dev.berth.core.model.storage.CsiDriverFact;
import dev.berth.core.model.storage.CsiNodeFact;
import dev.berth.core.model.storage.StorageCapacityFact;
import dev.berth.core.model.storage.StorageClassFact;
import dev.berth.core.model.storage.VolumeClaimFact;
import dev.berth.core.model.storage.VolumeFact;
import dev.berth.core.model.storage.VolumeShape;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.convert.Selectors;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectReference;
import io.fabric8.kubernetes.api.model.PersistentVolume;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaim;
import io.fabric8.kubernetes.api.model.PersistentVolumeClaimSpec;
import io.fabric8.kubernetes.api.model.PersistentVolumeSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.TopologySelectorTerm;
import io.fabric8.kubernetes.api.model.storage.CSIDriver;
import io.fabric8.kubernetes.api.model.storage.CSINode;
import io.fabric8.kubernetes.api.model.storage.CSINodeDriver;
import io.fabric8.kubernetes.api.model.storage.CSIStorageCapacity;
import io.fabric8.kubernetes.api.model.storage.StorageClass;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachment;
import io.fabric8.kubernetes.api.model.storage.VolumeAttachmentSpec;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns storage objects into facts. */
public final class StorageFacts {
  static final ApiType CSI_NODE = type("CSINode", "csinodes", false);
  static final ApiType CSI_DRIVER = type("CSIDriver", "csidrivers", false);
  static final ApiType CAPACITY = type("CSIStorageCapacity", "csistoragecapacities", true);
  static final ApiType ATTACHMENT = type("VolumeAttachment", "volumeattachments", false);

  private static final String STORAGE = "storage";
  private static final String BETA_CLASS = "volume.beta.kubernetes.io/storage-class";
  private static final String EBS = "ebs.csi.aws.com";
  private static final String GCE = "pd.csi.storage.gke.io";
  private static final String AZURE = "disk.csi.azure.com";
  private static final String CINDER = "cinder.csi.openstack.org";

  /** The CSI drivers that have taken over from Kubernetes' own provisioners. */
  private static final Map<String, String> MIGRATED =
      Map.of(
          "kubernetes.io/aws-ebs",
          EBS,
          "kubernetes.io/gce-pd",
          GCE,
          "kubernetes.io/azure-disk",
          AZURE,
          "kubernetes.io/cinder",
          CINDER);

  private StorageFacts() {}

  public static VolumeFact volume(PersistentVolume volume) {
    ObjectMeta meta = volume.getMetadata();
    PersistentVolumeSpec spec = volume.getSpec();
    ObjectReference claim = spec.getClaimRef();
    boolean stays = meta.getDeletionTimestamp() == null;
    String phase = volume.getStatus() == null ? "" : text(volume.getStatus().getPhase());
    return new VolumeFact(
        text(meta.getUid()),
        text(meta.getName()),
        Fields.labels(meta),
        shape(
            meta,
            spec.getStorageClassName(),
            spec.getCapacity(),
            spec.getAccessModes(),
            spec.getVolumeMode(),
            spec.getVolumeAttributesClassName()),
        Selectors.terms(
            spec.getNodeAffinity() == null ? null : spec.getNodeAffinity().getRequired()),
        new TreeMap<>(map(meta.getLabels()))
            .entrySet().stream()
                .filter(label -> VolumeFact.ZONE_LABELS.containsKey(label.getKey()))
                .map(
                    label ->
                        new Requirement(
                            label.getKey(), "In", List.of(label.getValue().split("__", -1))))
                .toList(),
        stays && claim == null && (phase.isEmpty() || phase.equals("Available")),
        stays && claim != null
            ? new VolumeFact.Claimant(
                new Key(text(claim.getNamespace()), text(claim.getName())), text(claim.getUid()))
            : null,
        handle(spec));
  }

  public static VolumeClaimFact volumeClaim(PersistentVolumeClaim claim) {
    ObjectMeta meta = requireNonNullElse(claim.getMetadata(), new ObjectMeta());
    PersistentVolumeClaimSpec spec =
        requireNonNullElse(claim.getSpec(), new PersistentVolumeClaimSpec());
    Map<String, String> annotations = map(meta.getAnnotations());
    boolean lost = claim.getStatus() != null && "Lost".equals(claim.getStatus().getPhase());
    return new VolumeClaimFact(
        text(meta.getUid()),
        new Key(text(meta.getNamespace()), text(meta.getName())),
        shape(
            meta,
            spec.getStorageClassName(),
            spec.getResources() == null ? null : spec.getResources().getRequests(),
            spec.getAccessModes(),
            spec.getVolumeMode(),
            spec.getVolumeAttributesClassName()),
        spec.getSelector() == null ? Selector.ALL : Selectors.of(spec.getSelector()),
        nonEmpty(spec.getVolumeName()),
        annotations.containsKey("pv.kubernetes.io/bind-completed") && !lost,
        nonEmpty(annotations.get("volume.kubernetes.io/selected-node")),
        meta.getDeletionTimestamp() != null,
        Fields.controller(meta));
  }

  public static StorageClassFact storageClass(StorageClass storageClass) {
    ObjectMeta meta = storageClass.getMetadata();
    String provisioner = text(storageClass.getProvisioner());
    boolean isDefault =
        Stream.of(
                "storageclass.kubernetes.io/is-default-class",
                "storageclass.beta.kubernetes.io/is-default-class")
            .anyMatch(key -> "true".equals(map(meta.getAnnotations()).get(key)));
    return new StorageClassFact(
        text(meta.getUid()),
        text(meta.getName()),
        "WaitForFirstConsumer".equals(storageClass.getVolumeBindingMode()),
        MIGRATED.getOrDefault(provisioner, provisioner),
        list(storageClass.getAllowedTopologies()).stream().map(StorageFacts::term).toList(),
        isDefault ? Fields.time(meta.getCreationTimestamp()) : null);
  }

  static CsiNodeFact csiNode(CSINode node) {
    Map<String, Integer> limits = new HashMap<>();
    for (CSINodeDriver driver : list(node.getSpec().getDrivers())) {
      if (driver.getAllocatable() != null && driver.getAllocatable().getCount() != null) {
        limits.put(driver.getName().intern(), driver.getAllocatable().getCount());
      }
    }
    return new CsiNodeFact(
        text(node.getMetadata().getUid()),
        node.getMetadata().getName().intern(),
        Map.copyOf(limits));
  }

  static CsiDriverFact csiDriver(CSIDriver driver) {
    return new CsiDriverFact(
        text(driver.getMetadata().getUid()),
        driver.getMetadata().getName(),
        Boolean.TRUE.equals(driver.getSpec().getStorageCapacity()));
  }

  static StorageCapacityFact capacity(CSIStorageCapacity capacity) {
    Quantity most =
        capacity.getMaximumVolumeSize() != null
            ? capacity.getMaximumVolumeSize()
            : capacity.getCapacity();
    return new StorageCapacityFact(
        text(capacity.getMetadata().getUid()),
        text(capacity.getStorageClassName()).intern(),
        Selectors.of(capacity.getNodeTopology()),
        most == null ? 0 : Fields.resources(Map.of(STORAGE, most)).get(STORAGE));
  }

  static AttachmentFact attachment(VolumeAttachment attachment) {
    VolumeAttachmentSpec spec = attachment.getSpec();
    return new AttachmentFact(
        text(attachment.getMetadata().getUid()),
        text(spec.getNodeName()).intern(),
        text(spec.getAttacher()).intern(),
        text(spec.getSource().getPersistentVolumeName()));
  }

  private static VolumeShape shape(
      ObjectMeta meta,
      @Nullable String storageClass,
      @Nullable Map<String, Quantity> amounts,
      @Nullable List<String> accessModes,
      @Nullable String mode,
      @Nullable String attributesClass) {
    return new VolumeShape(
        map(meta.getAnnotations()).getOrDefault(BETA_CLASS, text(storageClass)).intern(),
        Fields.resources(amounts).get(STORAGE),
        list(accessModes).stream()
            .map(each -> text(each).intern())
            .collect(Collectors.toUnmodifiableSet()),
        requireNonNullElse(mode, "Filesystem").intern(),
        text(attributesClass).intern());
  }

  private static VolumeFact.@Nullable Handle handle(PersistentVolumeSpec spec) {
    if (spec.getCsi() != null) {
      return new VolumeFact.Handle(
          text(spec.getCsi().getDriver()).intern(), text(spec.getCsi().getVolumeHandle()));
    }
    if (spec.getAwsElasticBlockStore() != null) {
      return new VolumeFact.Handle(EBS, spec.getAwsElasticBlockStore().getVolumeID());
    }
    if (spec.getGcePersistentDisk() != null) {
      return new VolumeFact.Handle(GCE, spec.getGcePersistentDisk().getPdName());
    }
    if (spec.getAzureDisk() != null) {
      return new VolumeFact.Handle(AZURE, spec.getAzureDisk().getDiskURI());
    }
    return spec.getCinder() == null
        ? null
        : new VolumeFact.Handle(CINDER, spec.getCinder().getVolumeID());
  }

  private static NodeTerm term(TopologySelectorTerm term) {
    return new NodeTerm(
        list(term.getMatchLabelExpressions()).stream()
            .map(each -> Selectors.requirement(each.getKey(), "In", each.getValues()))
            .toList(),
        List.of());
  }

  private static ApiType type(String kind, String plural, boolean namespaced) {
    return new ApiType("storage.k8s.io", "v1", kind, plural, namespaced);
  }
}
