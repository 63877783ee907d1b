package dev.berth.api;

import static org.assertj.core.api.Assertions.assertThat;

import io.fabric8.crd.generator.annotation.AdditionalPrinterColumn;
import io.fabric8.crdv2.generator.CRDGenerator;
import io.fabric8.crdv2.generator.CRDPostProcessor;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CrdsTest {
  private static final Path SHIPPED = Path.of("k8s/crds");

  private static final Map<String, Class<? extends HasMetadata>> TYPES =
      Map.of(
          "GPUClass",
          GpuClass.class,
          "GPUClaim",
          GpuClaim.class,
          "GPUBudget",
          GpuBudget.class,
          "GPUGang",
          GpuGang.class,
          "GPUQuota",
          GpuQuota.class,
          "GPUUsage",
          GpuUsage.class,
          "GPUPreemption",
          GpuPreemption.class);

  /** The generator sorts the columns by their paths, which would put the age first. */
  private static final class DeclaredColumnOrder implements CRDPostProcessor {
    @Override
    public HasMetadata process(HasMetadata generated, String crdVersion) {
      CustomResourceDefinition crd = (CustomResourceDefinition) generated;
      Class<?> type = TYPES.get(crd.getSpec().getNames().getKind());
      List<String> declared =
          Stream.of(type.getAnnotationsByType(AdditionalPrinterColumn.class))
              .map(AdditionalPrinterColumn::name)
              .toList();
      crd.getSpec()
          .getVersions()
          .get(0)
          .getAdditionalPrinterColumns()
          .sort(Comparator.comparing(column -> declared.indexOf(column.getName())));
      if (Set.of(GpuGang.class, GpuPreemption.class, GpuQuota.class, GpuUsage.class)
          .contains(type)) {
        // Only Berth writes these, and what rests on one then waits for one write and not for two.
        crd.getSpec().getVersions().get(0).setSubresources(null);
      }
      return crd;
    }
  }

  @Test
  void theShippedCrdsAreWhatTheTypesGenerate(@TempDir Path dir) throws IOException {
    Path out = Boolean.getBoolean("updateCrds") ? SHIPPED : dir;
    new CRDGenerator()
        .inOutputDir(out.toFile())
        .withMinQuotes(true)
        .withPostProcessor(new DeclaredColumnOrder())
        .customResourceClasses(List.copyOf(TYPES.values()))
        .generate();
    try (Stream<Path> generated = Files.list(out)) {
      for (Path file : generated.filter(each -> each.toString().endsWith(".yml")).toList()) {
        Files.move(
            file,
            out.resolve(file.getFileName().toString().replace(".berth.dev-v1.yml", ".yaml")),
            StandardCopyOption.REPLACE_EXISTING);
      }
    }
    assertThat(contents(SHIPPED))
        .as("k8s/crds is stale; run mvn test -Dtest=CrdsTest -DupdateCrds")
        .hasSize(TYPES.size())
        .isEqualTo(contents(out));
  }

  private static Map<String, String> contents(Path folder) throws IOException {
    Map<String, String> contents = new TreeMap<>();
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.toList()) {
        contents.put(file.getFileName().toString(), Files.readString(file));
      }
    }
    return contents;
  }
}
