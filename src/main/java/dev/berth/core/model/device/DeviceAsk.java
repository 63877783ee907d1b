package dev.berth.core.model.device;

import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.cluster.Toleration;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What one ResourceClaim asks for. */
public record DeviceAsk(List<Request> requests, List<Constraint> constraints) {
  /** The most devices that one claim can be allocated. */
  public static final int MAX_DEVICES = 32;

  /** It is met by any one of its choices. */
  public record Request(String name, List<Choice> choices) {}

  /**
   * An exact request, or one of the alternatives of {@code firstAvailable}.
   *
   * @param name the request's, or request/alternative
   * @param count {@link #ALL} for every device that passes the selectors
   * @param adminAccess whether it takes nothing away from others
   */
  public record Choice(
      String name,
      String className,
      List<String> selectors,
      long count,
      boolean adminAccess,
      List<Toleration> tolerations,
      Map<String, BigDecimal> capacity) {
    public static final long ALL = -1;

    /** A request for devices of a class, with nothing else to it. */
    public static Choice of(String className, List<String> selectors) {
      return new Choice("", className, selectors, 1, false, List.of(), Map.of());
    }

    /** The fewest devices that it takes from others. */
    public long least() {
      return adminAccess ? 0 : Math.max(count, 1);
    }
  }

  /**
   * A rule about one attribute of the devices that some requests get.
   *
   * @param requests none for all
   * @param attribute empty for a rule of a later Kubernetes
   * @param distinct whether the values must all differ, or else be equal
   */
  public record Constraint(List<String> requests, String attribute, boolean distinct) {
    public boolean binds(Request request, Choice choice) {
      return requests.isEmpty()
          || requests.contains(request.name())
          || requests.contains(choice.name());
    }
  }

  /** A claim for some of the devices of a GPUClass. */
  public static DeviceAsk of(String request, ClassSpec.Dra dra, long count) {
    Choice choice =
        new Choice(request, dra.deviceClass(), dra.selectors(), count, false, List.of(), Map.of());
    return new DeviceAsk(List.of(new Request(request, List.of(choice))), List.of());
  }

  public Stream<Choice> choices() {
    return requests.stream().flatMap(request -> request.choices().stream());
  }

  public Stream<String> selectors() {
    return choices().flatMap(choice -> choice.selectors().stream());
  }
}
