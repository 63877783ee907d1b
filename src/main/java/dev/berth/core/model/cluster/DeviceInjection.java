package dev.berth.core.model.cluster;

/**
 * How a node's container runtime is told which GPUs a sharer gets.
 *
 * @param cdi whether GPUs are named as CDI devices, and not by their bare UUIDs
 * @param nri whether NVIDIA's NRI plugin reads them from an annotation on the pod
 * @param runtimeClass the RuntimeClass that a sharer needs; empty for none
 */
public record DeviceInjection(boolean cdi, boolean nri, String runtimeClass) {
  public static final DeviceInjection NONE = new DeviceInjection(false, false, "");
}
