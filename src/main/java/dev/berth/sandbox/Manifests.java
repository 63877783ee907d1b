package dev.berth.sandbox;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Namespace;
import io.fabric8.kubernetes.api.model.apiextensions.v1.CustomResourceDefinition;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.dsl.FieldValidateable.Validation;
import java.io.IOException;
import java.io.InputStream;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the YAML that is bundled with Berth, and applies objects in an order that works. */
final class Manifests {
  private final KubernetesClient client;

  Manifests(KubernetesClient client) {
    this.client = client;
  }

  /** The objects in a bundled folder's own {@code *.yaml} files, by file name. */
  List<HasMetadata> read(String folder) {
    try {
      // A class loader cannot list a folder, so look in the jar or directory of this class.
      Path home =
          Path.of(Manifests.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      if (Files.isDirectory(home)) {
        return readFiles(home.resolve(folder));
      }
      try (FileSystem jar = FileSystems.newFileSystem(home)) {
        return readFiles(jar.getPath(folder));
      }
    } catch (IOException | URISyntaxException e) {
      throw new SandboxException("Cannot read the bundled " + folder + ": " + e, e);
    }
  }

  private List<HasMetadata> readFiles(Path folder) throws IOException {
    List<HasMetadata> objects = new ArrayList<>();
    if (!Files.isDirectory(folder)) {
      return objects;
    }
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.filter(f -> f.toString().endsWith(".yaml")).sorted().toList()) {
        try (InputStream in = Files.newInputStream(file)) {
          objects.addAll(client.load(in).items());
        }
      }
    }
    return objects;
  }

  void apply(List<? extends HasMetadata> objects) {
    List<? extends HasMetadata> crds =
        objects.stream().filter(CustomResourceDefinition.class::isInstance).toList();
    crds.forEach(this::applyOne);
    crds.forEach(this::awaitEstablished);
    objects.stream().filter(Namespace.class::isInstance).forEach(this::applyOne);
    objects.stream()
        .filter(o -> !(o instanceof CustomResourceDefinition || o instanceof Namespace))
        .forEach(this::applyOne);
  }

  private void applyOne(HasMetadata object) {
    try {
      client.resource(object).fieldValidation(Validation.STRICT).forceConflicts().serverSideApply();
    } catch (KubernetesClientException e) {
      throw failed(object, e);
    }
  }

  private void awaitEstablished(HasMetadata crd) {
    try {
      client
          .resources(CustomResourceDefinition.class)
          .withName(crd.getMetadata().getName())
          .waitUntilCondition(Manifests::isEstablished, 1, TimeUnit.MINUTES);
    } catch (KubernetesClientException e) {
      throw failed(crd, e);
    }
  }

  private static boolean isEstablished(@Nullable CustomResourceDefinition crd) {
    return crd != null
        && crd.getStatus() != null
        && crd.getStatus().getConditions() != null
        && crd.getStatus().getConditions().stream()
            .anyMatch(c -> "Established".equals(c.getType()) && "True".equals(c.getStatus()));
  }

  private static SandboxException failed(HasMetadata object, KubernetesClientException e) {
    String why = e.getStatus() == null ? e.getMessage() : e.getStatus().getMessage();
    return new SandboxException(
        "Cannot install %s %s: %s".formatted(object.getKind(), object.getMetadata().getName(), why),
        e);
  }
}
