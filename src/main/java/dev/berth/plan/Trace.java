package dev.berth.plan;

import dev.berth.kube.manifests.InputException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Nodes and pods, in the columns of Alibaba's GPU trace of 2023. */
public record Trace(List<Node> nodes, List<Pod> pods) {
  private static final int MAX_GPUS = 1024;
  private static final long MAX_AMOUNT = 1L << 32;

  /** One machine. */
  public record Node(String name, long cpuMilli, long memoryMib, int gpus, String model) {}

  /**
   * One request.
   *
   * @param milli how much of each of its GPUs
   * @param models those that it accepts; none for all
   * @param created in seconds, like the time that it runs for; both are zero unless they were asked
   *     for
   * @param scheduled false if the trace says that it never ran
   */
  public record Pod(
      String name,
      long cpuMilli,
      long memoryMib,
      int gpus,
      int milli,
      List<String> models,
      long created,
      long runsFor,
      boolean scheduled,
      boolean bestEffort) {
    public long gpuMilli() {
      return (long) gpus * milli;
    }
  }

  public static Trace read(Path nodes, Path pods, boolean timed) {
    List<Node> machines = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (CsvTable.Row row : CsvTable.read(nodes, List.of("sn", "cpu_milli", "memory_mib", "gpu"))) {
      Node node =
          new Node(
              name(row, "sn"),
              row.number("cpu_milli", MAX_AMOUNT),
              row.number("memory_mib", MAX_AMOUNT),
              (int) row.number("gpu", MAX_GPUS),
              row.text("model"));
      if (node.name().matches("(?i)((grand|sub) ?)?totals?:?|sum:?")) {
        throw row.error(
            "the row \""
                + node.name()
                + "\" looks like a sum, and would be read as a node; remove it");
      }
      if (!names.add(node.name())) {
        throw row.error("the node " + node.name() + " is listed twice");
      }
      machines.add(node);
    }
    List<String> columns =
        new ArrayList<>(List.of("name", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli"));
    columns.addAll(timed ? List.of("creation_time", "deletion_time") : List.of());
    Trace trace =
        new Trace(
            machines, CsvTable.read(pods, columns).stream().map(row -> pod(row, timed)).toList());
    if (trace.capacityMilli() == 0) {
      throw new InputException(nodes + ": has no node with a GPU");
    }
    if (trace.pods().isEmpty()) {
      throw new InputException(pods + ": has no pods");
    }
    return trace;
  }

  public long capacityMilli() {
    return nodes.stream().mapToLong(Node::gpus).sum() * 1000;
  }

  private static Pod pod(CsvTable.Row row, boolean timed) {
    int gpus = (int) row.number("num_gpu", MAX_GPUS);
    int milli = (int) row.number("gpu_milli", 1000);
    if (gpus > 0 && milli == 0) {
      throw row.error("num_gpu is " + gpus + ", so gpu_milli must be above 0");
    }
    long created = timed ? row.number("creation_time", MAX_AMOUNT) : 0;
    long started =
        timed && !row.text("scheduled_time").isEmpty()
            ? row.number("scheduled_time", MAX_AMOUNT)
            : created;
    long deleted = timed ? row.number("deletion_time", MAX_AMOUNT) : 0;
    if (deleted < created) {
      throw row.error("deletion_time is before creation_time");
    }
    // pandas writes this for an empty cell.
    List<String> models =
        Stream.of(row.text("gpu_spec").split("\\|"))
            .map(String::strip)
            .filter(model -> !model.isEmpty() && !model.equalsIgnoreCase("nan"))
            .distinct()
            .sorted()
            .toList();
    return new Pod(
        name(row, "name"),
        row.number("cpu_milli", MAX_AMOUNT),
        row.number("memory_mib", MAX_AMOUNT),
        gpus,
        gpus == 0 ? 0 : milli,
        models,
        created,
        Math.max(0, deleted - started),
        !row.has("scheduled_time") || !row.text("scheduled_time").isEmpty(),
        row.text("qos").equalsIgnoreCase("BE"));
  }

  private static String name(CsvTable.Row row, String column) {
    if (row.text(column).isEmpty()) {
      throw row.error(column + " is empty");
    }
    return row.text(column);
  }
}
