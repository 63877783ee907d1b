package dev.berth;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.Architectures.LayeredArchitecture;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Holds the package tables of {@code docs/architecture.md} true. */
class ArchitectureTest {
  private static final JavaClasses BERTH =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("dev.berth");
  private static final List<String> VERTICLES =
      List.of(
          "intake",
          "placement",
          "reservation",
          "ungating",
          "status",
          "eviction",
          "autoscaling",
          "binding",
          "election",
          "registration",
          "observing",
          "reporting",
          "admission",
          "web");

  private static Map<String, Set<String>> table() {
    Map<String, Set<String>> mayUse = new HashMap<>();
    mayUse.put("core", Set.of());
    mayUse.put("config", Set.of("core", "selectors"));
    mayUse.put("selectors", Set.of("core"));
    mayUse.put("api", Set.of("config"));
    mayUse.put("kube", Set.of("api", "core", "config"));
    mayUse.put("bus", Set.of("core", "config"));
    mayUse.put("plan", Set.of("api", "kube", "core", "config"));
    mayUse.put("importing", Set.of("api", "kube", "core"));
    mayUse.put("setup", Set.of("api", "kube", "core", "config"));
    mayUse.put("sandbox", Set.of("api", "kube", "config"));
    VERTICLES.forEach(
        verticle -> mayUse.put(verticle, Set.of("core", "api", "kube", "bus", "config")));
    return mayUse;
  }

  @Test
  void eachPackageUsesOnlyWhatTheTableAllows() {
    Map<String, Set<String>> table = table();
    for (JavaClass from : BERTH) {
      if (!top(from).equals("cli")) {
        assertThat(table).containsKey(top(from));
        assertThat(
                from.getDirectDependenciesFromSelf().stream()
                    .map(use -> top(use.getTargetClass()))
                    .distinct())
            .as("what %s uses", from.getName())
            .allMatch(
                to -> to.isEmpty() || to.equals(top(from)) || table.get(top(from)).contains(to));
      }
    }
  }

  @Test
  void theCoreUsesOnlyTheJdkAndHasNoClockOrThreadsOfItsOwn() {
    classes()
        .that()
        .resideInAPackage("dev.berth.core..")
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage("dev.berth.core..", "java..", "org.jspecify..", "")
        .check(BERTH);
    noClasses()
        .that()
        .resideInAPackage("dev.berth.core..")
        .should()
        .callMethod(Instant.class, "now")
        .orShould()
        .callMethod(System.class, "nanoTime")
        .orShould()
        .dependOnClassesThat()
        .resideInAPackage("java.util.concurrent..")
        .check(BERTH);
  }

  /** Checkstyle forbids {@code synchronized}, whose blocks cannot be seen from here. */
  @Test
  void theControllerHasNoLock() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.berth.sandbox")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("java.util.concurrent.locks")
        .check(BERTH);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
    core | model, model.cluster, model.storage model.device, model.pod, model.template, model.claim model.gang, model.preemption, dra, ledger sharing topology, fairness, filter, score report, planning, queue, commands, pods, claims gangs workloads, preemption autoscaling, scheduler, explain
    kube | json, client, devices scaling, convert, reports, kinds, manifests, calls
    """)
  void aLayerUsesOnlyThoseBeforeIt(String parent, String rows) {
    LayeredArchitecture layers = layeredArchitecture().consideringOnlyDependenciesInLayers();
    List<String> earlier = new ArrayList<>();
    for (String row : rows.split(", ", -1)) {
      List<String> names = List.of(row.split(" ", -1));
      for (String name : names) {
        layers = layers.layer(name).definedBy("dev.berth." + parent + "." + name);
        layers =
            earlier.isEmpty()
                ? layers.whereLayer(name).mayNotAccessAnyLayer()
                : layers.whereLayer(name).mayOnlyAccessLayers(earlier.toArray(String[]::new));
      }
      earlier.addAll(names);
    }
    layers
        .ensureAllClassesAreContainedInArchitecture()
        .check(BERTH.that(resideInAPackage("dev.berth." + parent + "..")));
  }

  @Test
  void noPackageIsInACycleOrHasMoreThan25Classes() {
    slices().matching("dev.berth.(**)").should().beFreeOfCycles().check(BERTH);
    assertThat(
            BERTH.stream()
                .filter(
                    type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
                .collect(Collectors.groupingBy(JavaClass::getPackageName, Collectors.counting())))
        .allSatisfy((name, classes) -> assertThat(classes).as(name).isLessThanOrEqualTo(25));
  }

  private static String top(JavaClass type) {
    Matcher name =
        Pattern.compile("dev\\.berth\\.(\\w+).*")
            .matcher(type.getBaseComponentType().getPackageName());
    return name.matches() ? name.group(1) : "";
  }
}
