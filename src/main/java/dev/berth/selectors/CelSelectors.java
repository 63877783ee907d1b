package dev.berth.selectors;

import dev.berth.core.dra.DeviceSelectors;
import dev.berth.core.model.device.Device;
import dev.cel.common.CelOptions;
import dev.cel.common.CelValidationException;
import dev.cel.common.types.MapType;
import dev.cel.common.types.SimpleType;
import dev.cel.compiler.CelCompiler;
import dev.cel.compiler.CelCompilerFactory;
import dev.cel.extensions.CelExtensions;
import dev.cel.parser.CelStandardMacro;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelFunctionBinding;
import dev.cel.runtime.CelRuntime;
import dev.cel.runtime.CelRuntimeFactory;
import dev.cel.runtime.CelStandardFunctions;
import dev.cel.runtime.RuntimeEquality;
import dev.cel.runtime.RuntimeHelpers;
import dev.cel.runtime.standard.InOperator.InOverload;
import java.util.AbstractMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Selectors, as kube-scheduler runs them. It is for one thread, and that no event loop: the first
 * takes over a second.
 */
public final class CelSelectors implements DeviceSelectors {
  private static final int MAX_ITERATIONS = 1000;
  private static final int MAX_PROGRAMS = 1000;
  private static final int MAX_ERROR = 200;

  private record Compiled(CelRuntime.@Nullable Program program, String error) {}

  /** Values by domain and name. A domain that the device does not have is empty, and no error. */
  private static final class ByDomain extends AbstractMap<String, Map<String, Object>> {
    private final Map<String, Map<String, Object>> domains = new HashMap<>();

    void add(String qualified, Object value) {
      int slash = qualified.indexOf('/');
      domains
          .computeIfAbsent(qualified.substring(0, slash), unused -> new HashMap<>())
          .put(qualified.substring(slash + 1), value);
    }

    @Override
    public Map<String, Object> get(Object domain) {
      return domains.getOrDefault(domain, Map.of());
    }

    @Override
    public Set<Entry<String, Map<String, Object>>> entrySet() {
      return domains.entrySet();
    }
  }

  private final CelCompiler compiler;
  private final CelRuntime runtime;

  /** The one that was used longest ago is first. */
  private final Map<String, Compiled> programs = new LinkedHashMap<>(16, 0.75f, true);

  public CelSelectors() {
    CelOptions options =
        CelOptions.current()
            .enableHeterogeneousNumericComparisons(true)
            .comprehensionMaxIterations(MAX_ITERATIONS)
            .build();
    KubernetesFunctions functions = new KubernetesFunctions();
    compiler =
        CelCompilerFactory.standardCelCompilerBuilder()
            .setOptions(options)
            .setStandardMacros(CelStandardMacro.STANDARD_MACROS)
            .addLibraries(
                CelExtensions.strings(),
                CelExtensions.bindings(),
                CelExtensions.optional(),
                CelExtensions.sets())
            .addFunctionDeclarations(functions.declarations())
            .addVar("device", MapType.create(SimpleType.STRING, SimpleType.DYN))
            .build();
    runtime =
        CelRuntimeFactory.plannerRuntimeBuilder()
            .setOptions(options)
            .addLibraries(CelExtensions.strings(), CelExtensions.optional(), CelExtensions.sets())
            .addFunctionBindings(functions.bindings())
            // The standard `in` looks the key up, and would find every domain.
            .setStandardFunctions(
                CelStandardFunctions.newBuilder()
                    .excludeFunctions(CelStandardFunctions.StandardFunction.IN)
                    .build())
            .addFunctionBindings(
                CelFunctionBinding.fromOverloads(
                    "@in",
                    InOverload.IN_LIST.newFunctionBinding(
                        options, RuntimeEquality.create(RuntimeHelpers.create(), options)),
                    CelFunctionBinding.from(
                        "in_map", Object.class, Map.class, (key, map) -> map.containsKey(key))))
            .build();
  }

  @Override
  public Verdict test(String expression, Device device) {
    Compiled compiled = programs.computeIfAbsent(expression, this::compile);
    if (programs.size() > MAX_PROGRAMS) {
      programs.remove(programs.keySet().iterator().next());
    }
    CelRuntime.Program program = compiled.program();
    if (program == null) {
      return new Unsupported(compiled.error());
    }
    try {
      return program.eval(Map.of("device", variable(device))) instanceof Boolean selected
          ? new Says(selected)
          : new Fails("its result is not true or false");
    } catch (CelEvaluationException | RuntimeException e) {
      return new Fails(brief(e));
    }
  }

  private Compiled compile(String expression) {
    try {
      return new Compiled(runtime.createProgram(compiler.compile(expression).getAst()), "");
    } catch (CelValidationException | CelEvaluationException | RuntimeException e) {
      return new Compiled(null, brief(e));
    }
  }

  private static Map<String, Object> variable(Device device) {
    String driver = device.id().driver();
    ByDomain attributes = new ByDomain();
    ByDomain capacity = new ByDomain();
    device
        .attributes()
        .forEach(
            (name, value) ->
                attributes.add(
                    name,
                    value instanceof Device.Version version
                        ? Semver.parse(version.text())
                            .map(Object.class::cast)
                            .orElse(version.text())
                        : value));
    device
        .capacity()
        .forEach(
            (name, each) ->
                capacity.add(
                    Device.qualified(driver, name), new KubernetesFunctions.Amount(each.value())));
    return Map.of(
        "driver",
        driver,
        "attributes",
        attributes,
        "capacity",
        capacity,
        "allowMultipleAllocations",
        device.shareable());
  }

  private static String brief(Exception failure) {
    String line = String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
    return line.length() > MAX_ERROR ? line.substring(0, MAX_ERROR) + "..." : line;
  }
}
