package dev.berth.api;

/** The names that Berth relies on in KubeVirt's objects. */
public final class KubeVirtNames {
  public static final String GROUP = "kubevirt.io";
  public static final String VERSION = "v1";
  public static final String VMI_KIND = "VirtualMachineInstance";
  public static final String VM_KIND = "VirtualMachine";

  /** Label: which of KubeVirt's components a pod is. */
  public static final String COMPONENT = "kubevirt.io";

  public static final String LAUNCHER = "virt-launcher";

  /** Label: a launcher that is the target of a live migration. */
  public static final String MIGRATION = "kubevirt.io/migrationJobUID";

  private KubeVirtNames() {}
}
