package dev.berth.plan;

import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.Documents;
import dev.berth.kube.manifests.InputException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Reads what {@code -f} names: a file, the manifests in a folder, or standard input. */
public final class ManifestFiles {
  private ManifestFiles() {}

  public static List<Document> read(String name, boolean recursive, InputStream stdin) {
    try {
      if (name.equals("-")) {
        return Documents.parse("stdin", Texts.read(stdin, "stdin"));
      }
      Path path = Path.of(name);
      if (!Files.isDirectory(path)) {
        return Documents.parse(name, Texts.read(path));
      }
      try (Stream<Path> tree = Files.walk(path, recursive ? Integer.MAX_VALUE : 1)) {
        List<Path> files =
            tree.filter(
                    file ->
                        Files.isRegularFile(file)
                            && file.toString().matches("(?is).*\\.(ya?ml|json)"))
                .sorted()
                .toList();
        if (files.isEmpty()) {
          throw new InputException(name + ": has no file that ends in .yaml, .yml or .json");
        }
        return files.stream()
            .flatMap(file -> Documents.parse(file.toString(), Texts.read(file)).stream())
            .toList();
      }
    } catch (IOException | UncheckedIOException e) {
      throw new InputException(name + ": cannot be read: " + e.getMessage());
    }
  }
}
