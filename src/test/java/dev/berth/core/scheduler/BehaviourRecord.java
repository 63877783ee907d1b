package dev.berth.core.scheduler;

import dev.berth.core.explain.ClusterSnapshot;
import dev.berth.core.model.Digests;
import dev.berth.core.model.Key;
import dev.berth.core.report.Overview;
import java.lang.reflect.RecordComponent;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Prints a digest of all that Berth does and says in each seeded history: its commands, its status
 * and why each object waits. A change that is to leave behaviour alone leaves the digests equal.
 *
 * <p>{@code BehaviourRecord 2000} prints that many digests, and {@code BehaviourRecord seed 7} the
 * text behind one. The text has no Java names, and numbers shared GPUs as they first appear.
 */
public final class BehaviourRecord {
  private static final Pattern GENERATED_NAME =
      Pattern.compile("\\bg\\d{6}\\b|gpu-reservation-\\p{XDigit}+");

  private final StringBuilder text = new StringBuilder();

  private BehaviourRecord() {}

  public static void main(String[] arguments) {
    if (arguments[0].equals("seed")) {
      System.out.print(of(Integer.parseInt(arguments[1])));
    } else {
      digests(Integer.parseInt(arguments[0])).forEach(System.out::println);
    }
  }

  static List<String> digests(int seeds) {
    return IntStream.range(0, seeds)
        .parallel()
        .mapToObj(seed -> seed + " " + Digests.sha256(of(seed), 16))
        .toList();
  }

  /** Every fifth history has a tenant's edits. */
  static String of(int seed) {
    BehaviourRecord record = new BehaviourRecord();
    History history = new History(seed, seed % 5 == 4);
    history.play(() -> record.ask(history.world));
    history.world.log.forEach(record::add);
    Map<String, Integer> numbers = new HashMap<>();
    return GENERATED_NAME
        .matcher(record.text)
        .replaceAll(name -> "#" + numbers.computeIfAbsent(name.group(), unused -> numbers.size()));
  }

  private void ask(World world) {
    ClusterSnapshot snapshot = world.snapshot();
    Overview status = snapshot.overview();
    add(status);
    status
        .waiting()
        .forEach(
            each ->
                add(snapshot.explain(each.kind(), new Key(each.namespace(), each.name()), true)));
  }

  private void add(Object value) {
    text.append(print(value)).append('\n');
  }

  private static String print(Object value) {
    if (value instanceof Record record) {
      return join(
          Stream.of(record.getClass().getRecordComponents())
              .map(part -> print(read(record, part))));
    } else if (value instanceof Map<?, ?> map) {
      return join(
          map.entrySet().stream()
              .map(each -> print(each.getKey()) + "=" + print(each.getValue()))
              .sorted());
    } else if (value instanceof Set<?> set) {
      return join(set.stream().map(BehaviourRecord::print).sorted());
    } else if (value instanceof List<?> list) {
      return join(list.stream().map(BehaviourRecord::print));
    } else if (value instanceof Optional<?> optional) {
      return print(optional.orElse(null));
    }
    return value instanceof Enum<?> constant ? constant.name() : String.valueOf(value);
  }

  private static String join(Stream<String> parts) {
    return parts.collect(Collectors.joining(" ", "(", ")"));
  }

  private static Object read(Record record, RecordComponent part) {
    try {
      return part.getAccessor().invoke(record);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
