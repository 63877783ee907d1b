package dev.berth.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says at start-up if the container is too small, as that of KAI's binder is. */
final class ContainerLimits {
  private static final Logger LOG = LoggerFactory.getLogger(ContainerLimits.class);

  /** What a container of 400 MiB leaves for the heap, with the image's flags. */
  private static final long LEAST_HEAP_MIB = 280;

  private static final long LEAST_MILLI_CPU = 500;

  private ContainerLimits() {}

  static void warnIfLow() {
    String quota;
    try {
      quota = Files.readString(Path.of("/sys/fs/cgroup/cpu.max"));
    } catch (IOException noCgroupV2) {
      quota = "";
    }
    warnings(Runtime.getRuntime().maxMemory() >> 20, quota).forEach(LOG::warn);
  }

  /** The quota is as in a cgroup's {@code cpu.max}. */
  static List<String> warnings(long heapMib, String cpuQuota) {
    List<String> warnings = new ArrayList<>();
    if (heapMib < LEAST_HEAP_MIB) {
      warnings.add(
          "The heap is limited to %d MiB, which a large cluster exhausts. Raise the memory limit to 1Gi, and keep the image's entry point"
              .formatted(heapMib));
    }
    Matcher quota = Pattern.compile("(\\d{1,12}) ([1-9]\\d{0,11})").matcher(cpuQuota.strip());
    if (quota.matches()) {
      long milli = Long.parseLong(quota.group(1)) * 1000 / Long.parseLong(quota.group(2));
      if (milli < LEAST_MILLI_CPU) {
        warnings.add(
            "The CPU is limited to %dm, so starting takes minutes. Raise the limit to 1 or remove it"
                .formatted(milli));
      }
    }
    return warnings;
  }
}
