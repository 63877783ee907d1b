package dev.berth.selectors;

import static java.util.Objects.requireNonNull;

import dev.berth.core.model.Quantities;
import dev.cel.common.CelFunctionDecl;
import dev.cel.common.CelOverloadDecl;
import dev.cel.common.types.CelType;
import dev.cel.common.types.OpaqueType;
import dev.cel.common.types.SimpleType;
import dev.cel.runtime.CelFunctionBinding;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** Kubernetes' functions on quantities and semantic versions. */
final class KubernetesFunctions {
  /** Equal amounts are equal, however they are written. */
  record Amount(BigDecimal value) implements Comparable<Amount> {
    Amount {
      value = value.stripTrailingZeros();
    }

    @Override
    public int compareTo(Amount other) {
      return value.compareTo(other.value);
    }

    boolean isInteger() {
      return value.scale() <= 0 && value.toBigInteger().bitLength() < Long.SIZE;
    }
  }

  private static final Map<Class<?>, CelType> TYPES =
      Map.of(
          String.class,
          SimpleType.STRING,
          Long.class,
          SimpleType.INT,
          Boolean.class,
          SimpleType.BOOL,
          Double.class,
          SimpleType.DOUBLE,
          Amount.class,
          OpaqueType.create("kubernetes.Quantity"),
          Semver.class,
          OpaqueType.create("kubernetes.Semver"));

  private final Map<String, List<CelOverloadDecl>> overloads = new TreeMap<>();
  private final List<CelFunctionBinding> bindings = new ArrayList<>();

  KubernetesFunctions() {
    global(
        "quantity",
        Amount.class,
        text ->
            new Amount(
                Quantities.parse(text)
                    .orElseThrow(() -> new IllegalArgumentException("not a quantity"))));
    global("isQuantity", Boolean.class, text -> Quantities.parse(text).isPresent());
    member("sign", Amount.class, Long.class, amount -> (long) amount.value().signum());
    member("isInteger", Amount.class, Boolean.class, Amount::isInteger);
    member("asInteger", Amount.class, Long.class, amount -> amount.value().longValueExact());
    member(
        "asApproximateFloat", Amount.class, Double.class, amount -> amount.value().doubleValue());
    arithmetic("add", BigDecimal::add);
    arithmetic("sub", BigDecimal::subtract);
    comparisons(Amount.class);

    global(
        "semver",
        Semver.class,
        text -> version(text, false).orElseThrow(KubernetesFunctions::notAVersion));
    global("isSemver", Boolean.class, text -> version(text, false).isPresent());
    add(
        "semver",
        false,
        Semver.class,
        List.of(String.class, Boolean.class),
        given ->
            version((String) given[0], (Boolean) given[1])
                .orElseThrow(KubernetesFunctions::notAVersion));
    add(
        "isSemver",
        false,
        Boolean.class,
        List.of(String.class, Boolean.class),
        given -> version((String) given[0], (Boolean) given[1]).isPresent());
    member("major", Semver.class, Long.class, Semver::major);
    member("minor", Semver.class, Long.class, Semver::minor);
    member("patch", Semver.class, Long.class, Semver::patch);
    comparisons(Semver.class);
  }

  List<CelFunctionDecl> declarations() {
    return overloads.entrySet().stream()
        .map(each -> CelFunctionDecl.newFunctionDeclaration(each.getKey(), each.getValue()))
        .toList();
  }

  List<CelFunctionBinding> bindings() {
    return bindings;
  }

  private static Optional<Semver> version(String text, boolean normalize) {
    return normalize ? Semver.normalized(text) : Semver.parse(text);
  }

  private static IllegalArgumentException notAVersion() {
    return new IllegalArgumentException("not a semantic version");
  }

  private void arithmetic(String name, BinaryOperator<BigDecimal> operation) {
    for (Class<?> other : List.of(Amount.class, Long.class)) {
      add(
          name,
          true,
          Amount.class,
          List.of(Amount.class, other),
          given ->
              new Amount(
                  operation.apply(
                      ((Amount) given[0]).value(),
                      given[1] instanceof Amount amount
                          ? amount.value()
                          : BigDecimal.valueOf((Long) given[1]))));
    }
  }

  private <T extends Comparable<T>> void comparisons(Class<T> type) {
    ToLongFunction<Object[]> order =
        given -> Integer.signum(type.cast(given[0]).compareTo(type.cast(given[1])));
    add("compareTo", true, Long.class, List.of(type, type), order::applyAsLong);
    add(
        "isLessThan",
        true,
        Boolean.class,
        List.of(type, type),
        given -> order.applyAsLong(given) < 0);
    add(
        "isGreaterThan",
        true,
        Boolean.class,
        List.of(type, type),
        given -> order.applyAsLong(given) > 0);
  }

  private <R> void global(String name, Class<R> result, Function<String, R> body) {
    add(name, false, result, List.of(String.class), given -> body.apply((String) given[0]));
  }

  private <T, R> void member(String name, Class<T> type, Class<R> result, Function<T, R> body) {
    add(name, true, result, List.of(type), given -> body.apply(type.cast(given[0])));
  }

  @SuppressWarnings("Immutable") // Each body is a pure function.
  private void add(
      String name,
      boolean member,
      Class<?> result,
      List<Class<?>> arguments,
      Function<Object[], Object> body) {
    String id =
        name
            + arguments.stream()
                .map(Class::getSimpleName)
                .collect(Collectors.joining("_", "_", ""));
    List<CelType> types = arguments.stream().map(KubernetesFunctions::typeOf).toList();
    overloads
        .computeIfAbsent(name, unused -> new ArrayList<>())
        .add(
            member
                ? CelOverloadDecl.newMemberOverload(id, typeOf(result), types)
                : CelOverloadDecl.newGlobalOverload(id, typeOf(result), types));
    bindings.add(CelFunctionBinding.from(id, arguments, body::apply));
  }

  private static CelType typeOf(Class<?> type) {
    return requireNonNull(TYPES.get(type));
  }
}
