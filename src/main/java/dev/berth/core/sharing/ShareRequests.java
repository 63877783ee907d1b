package dev.berth.core.sharing;

import static dev.berth.core.sharing.ShareRequest.CONTAINER;
import static dev.berth.core.sharing.ShareRequest.DEVICES;
import static dev.berth.core.sharing.ShareRequest.FRACTION;
import static dev.berth.core.sharing.ShareRequest.MEMORY;
import static dev.berth.core.sharing.ShareRequest.MPS;

import dev.berth.core.model.Resources;
import dev.berth.core.model.Share;
import dev.berth.core.sharing.ShareRequest.Invalid;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a request for a share from a pod's annotations. */
public final class ShareRequests {
  private static final int MAX_DEVICES = 1024;
  private static final long MAX_MEMORY_MIB = 1L << 30;
  private static final int MAX_LENGTH = 40;
  private static final Pattern DECIMAL =
      Pattern.compile("\\+?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d{1,2})?");
  private static final Pattern DIGITS = Pattern.compile("\\d{1,18}");

  /** What a request needs to know of the pod's containers. */
  public record Containers(List<String> init, List<String> main, boolean limitWholeGpus) {}

  private ShareRequests() {}

  public static ShareRequest read(Map<String, String> annotations, Containers containers) {
    String fraction = annotations.get(FRACTION);
    String memory = annotations.get(MEMORY);
    if (fraction != null && memory != null) {
      return new Invalid(
          "annotations %s: %s and %s: %s are both set; only one of them is allowed"
              .formatted(FRACTION, quoted(fraction), MEMORY, quoted(memory)));
    }
    String key = fraction != null ? FRACTION : MEMORY;
    String value = annotations.get(key);
    if (value == null) {
      return withoutShare(annotations);
    }
    String count = annotations.getOrDefault(DEVICES, "1");
    int devices = (int) wholeNumber(count, MAX_DEVICES);
    if (devices == 0) {
      return invalid(DEVICES, count, "it must be a whole number from 1 to " + MAX_DEVICES);
    }
    Share share = fraction != null ? fraction(value, devices) : memory(value, devices);
    if (share == null) {
      return invalid(
          key,
          value,
          fraction != null
              ? "it must be a decimal above 0 and below 1, such as 0.5"
              : "it must be a whole number of MiB from 1 to " + MAX_MEMORY_MIB + ", such as 2000");
    }
    if (containers.limitWholeGpus()) {
      return invalid(
          key, value, "a pod with a " + Resources.GPU + " limit cannot also have a share");
    }
    return forContainer(share, annotations.get(CONTAINER), containers);
  }

  private static ShareRequest withoutShare(Map<String, String> annotations) {
    String rule = "it needs " + FRACTION + " or " + MEMORY + " beside it";
    String devices = annotations.get(DEVICES);
    if (devices != null) {
      return invalid(DEVICES, devices, rule);
    }
    return "true".equals(annotations.get(MPS))
        ? invalid(MPS, "true", rule)
        : new ShareRequest.None();
  }

  private static ShareRequest forContainer(Share share, @Nullable String name, Containers all) {
    if (name == null) {
      return new ShareRequest.Valid(share, new FractionContainer(false, 0));
    }
    boolean init = all.init().contains(name);
    int index = (init ? all.init() : all.main()).indexOf(name);
    if (index < 0) {
      List<String> names = Stream.concat(all.init().stream(), all.main().stream()).toList();
      return invalid(
          CONTAINER, name, "it must name one of the containers " + String.join(", ", names));
    }
    return new ShareRequest.Valid(share, new FractionContainer(init, index));
  }

  private static @Nullable Share fraction(String text, int devices) {
    if (text.length() > MAX_LENGTH || !DECIMAL.matcher(text).matches()) {
      return null;
    }
    BigDecimal fraction = new BigDecimal(text);
    boolean inRange = fraction.signum() > 0 && fraction.compareTo(BigDecimal.ONE) < 0;
    return inRange ? Share.ofFraction(fraction, devices) : null;
  }

  private static @Nullable Share memory(String text, int devices) {
    long mib = wholeNumber(text, MAX_MEMORY_MIB);
    return mib == 0 ? null : Share.ofMemory(mib, devices);
  }

  /** The number, or zero unless it is from 1 to {@code max}. */
  private static long wholeNumber(String text, long max) {
    long number = DIGITS.matcher(text).matches() ? Long.parseLong(text) : 0;
    return number <= max ? number : 0;
  }

  private static Invalid invalid(String key, String value, String rule) {
    return new Invalid("annotation %s: %s is not allowed; %s".formatted(key, quoted(value), rule));
  }

  private static String quoted(String value) {
    String shown = value.length() > MAX_LENGTH ? value.substring(0, MAX_LENGTH) + "..." : value;
    return '"' + shown + '"';
  }
}
