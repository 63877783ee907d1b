package dev.berth;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noMethods;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the package table of {@code docs/architecture.md} true. */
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
          "binding",
          "election",
          "registration",
          "observing",
          "admission",
          "web");

  private static Map<String, Set<String>> table() {
    Map<String, Set<String>> mayUse = new HashMap<>();
    mayUse.put("core", Set.of());
    mayUse.put("config", Set.of("core"));
    mayUse.put("api", Set.of("config"));
    mayUse.put("kube", Set.of("api", "core", "config"));
    mayUse.put("bus", Set.of("core", "config"));
    mayUse.put("plan", Set.of("api", "kube", "core", "config"));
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

  @Test
  void theControllerHasNoMutex() {
    noMethods()
        .that()
        .areDeclaredInClassesThat()
        .resideOutsideOfPackage("dev.berth.sandbox")
        .should()
        .haveModifier(JavaModifier.SYNCHRONIZED)
        .check(BERTH);
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.berth.sandbox")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("java.util.concurrent.locks")
        .check(BERTH);
  }

  private static String top(JavaClass type) {
    Matcher name =
        Pattern.compile("dev\\.berth\\.(\\w+).*")
            .matcher(type.getBaseComponentType().getPackageName());
    return name.matches() ? name.group(1) : "";
  }
}
