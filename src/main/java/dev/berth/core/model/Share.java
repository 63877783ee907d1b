package dev.berth.core.model;

import java.math.BigDecimal;
import java.math.RoundingMode;

/**
 * A request for part of each of several GPUs, as a fraction or as memory; the other is zero. All
 * arithmetic is exact, so a request is never rounded down and three thirds still fit.
 */
public record Share(BigDecimal fraction, long memoryMib, int devices) {
  public Share {
    fraction = fraction.stripTrailingZeros();
  }

  public static Share ofFraction(BigDecimal fraction, int devices) {
    return new Share(fraction, 0, devices);
  }

  public static Share ofMemory(long memoryMib, int devices) {
    return new Share(BigDecimal.ZERO, memoryMib, devices);
  }

  public boolean byMemory() {
    return memoryMib > 0;
  }

  /** The need per device, in MiB of a GPU that has {@code gpuMib}. */
  public BigDecimal need(long gpuMib) {
    return byMemory()
        ? BigDecimal.valueOf(memoryMib)
        : fraction.multiply(BigDecimal.valueOf(gpuMib));
  }

  /** What a budget is charged for all devices, in thousandths of a GPU. */
  public long charge(long gpuMib) {
    return Quantities.milli(part(gpuMib, 3).min(BigDecimal.ONE)) * devices;
  }

  /** The need per device as a container is told it, such as {@code 0.50}. */
  public String portion(long gpuMib) {
    return part(gpuMib, 2).toPlainString();
  }

  /** The memory that HAMi-core lets the container use on each device. */
  public long memoryLimitMib(long gpuMib) {
    return need(gpuMib).setScale(0, RoundingMode.FLOOR).longValueExact();
  }

  /** The need per device as the user asked for it. */
  public String asked() {
    return byMemory() ? memoryMib + " MiB" : fraction.toPlainString();
  }

  private BigDecimal part(long gpuMib, int decimals) {
    return need(gpuMib).divide(BigDecimal.valueOf(gpuMib), decimals, RoundingMode.CEILING);
  }
}
