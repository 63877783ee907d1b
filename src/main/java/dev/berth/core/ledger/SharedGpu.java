package dev.berth.core.ledger;

import java.math.BigDecimal;
import java.math.RoundingMode;

/** The sums of one shared GPU. */
public final class SharedGpu {
  private final String id;
  private BigDecimal fractions = BigDecimal.ZERO;
  private long memoryMib;
  private int sharers;
  private int staying;
  private int released;
  private int reservations;
  private int liveReservations;
  private int openers;
  private boolean closed;

  /** The GPU size that the two below were worked out for; zero while they are stale. */
  private long measuredFor;

  private BigDecimal room = BigDecimal.ZERO;
  private int milliLeft;

  SharedGpu(String id) {
    this.id = id;
  }

  public String id() {
    return id;
  }

  /** What is left of a GPU with this much memory, in MiB. */
  public BigDecimal room(long gpuMib) {
    measure(gpuMib);
    return room;
  }

  /** The same in thousandths of the GPU, rounded down. */
  public int milliLeft(long gpuMib) {
    measure(gpuMib);
    return milliLeft;
  }

  private void measure(long gpuMib) {
    if (measuredFor != gpuMib) {
      measuredFor = gpuMib;
      BigDecimal size = BigDecimal.valueOf(gpuMib);
      room =
          BigDecimal.ONE.subtract(fractions).multiply(size).subtract(BigDecimal.valueOf(memoryMib));
      milliLeft =
          room.max(BigDecimal.ZERO)
              .movePointRight(3)
              .divide(size, 0, RoundingMode.FLOOR)
              .intValue();
    }
  }

  /**
   * A shared GPU that all sharers are leaving is not joined: its reservation may be on its way out.
   */
  public boolean joinable() {
    return staying > 0 && !closed();
  }

  /** Whether the shared GPU takes no sharer again. A new reservation could land on another GPU. */
  public boolean closed() {
    return closed || lost();
  }

  /** Whether pods use a GPU that the kubelet believes to be free. */
  public boolean lost() {
    return released > 0 && liveReservations == 0;
  }

  public boolean hasSharers() {
    return sharers > 0;
  }

  /** Whether any sharer has been let onto the GPU. */
  public boolean established() {
    return released > 0;
  }

  /** Whether the GPU is taken, and no reservation pod is counted for it. */
  boolean lacksReservation() {
    return sharers + openers > 0 && reservations == 0;
  }

  boolean isEmpty() {
    return sharers + openers + reservations == 0;
  }

  public void close() {
    closed = true;
  }

  void add(DeviceUse deviceUse, int sign) {
    if (deviceUse instanceof DeviceUse.Uses uses) {
      fractions = fractions.add(uses.share().fraction().multiply(BigDecimal.valueOf(sign)));
      memoryMib += sign * uses.share().memoryMib();
      measuredFor = 0;
      sharers += sign;
      staying += uses.terminating() ? 0 : sign;
      released += uses.assumed() ? 0 : sign;
    } else if (deviceUse instanceof DeviceUse.Reserves reserves) {
      reservations += sign;
      liveReservations += reserves.live() ? sign : 0;
      closed |= liveReservations == 0;
    } else {
      openers += sign;
    }
  }
}
