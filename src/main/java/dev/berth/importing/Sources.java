package dev.berth.importing;

import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.json.Trees;
import dev.berth.kube.manifests.Document;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The objects to import from, and all that could not be carried over. */
final class Sources {
  final Set<String> notes = new LinkedHashSet<>();
  private final List<Document> documents;
  private final List<String> gpuResources;

  Sources(List<Document> documents, List<String> gpuResources) {
    this.documents = documents;
    this.gpuResources = gpuResources;
  }

  /** By name. Of two with one name, the later counts. */
  List<Document> of(ApiType type) {
    Map<Key, Document> byKey = new TreeMap<>();
    documents.stream()
        .filter(each -> each.kind().equals(type.kind()) && each.group().equals(type.group()))
        .forEach(each -> byKey.put(each.key(), each));
    return List.copyOf(byKey.values());
  }

  List<String> gpuResources() {
    return gpuResources;
  }

  void note(Document about, String what) {
    notes.add(about.kind() + " " + about.key() + ": " + what);
  }

  /** Notes those of some fields that an object has. */
  void noteFields(Document about, String why, String... fields) {
    List<String> set =
        Stream.of(fields).filter(field -> Trees.at(about.json(), "spec", field) != null).toList();
    if (!set.isEmpty()) {
      note(about, String.join(", ", set) + ": " + why);
    }
  }

  /** In thousandths; nothing if it is not given. */
  static Optional<Long> milli(Document in, @Nullable Object amount) {
    return Optional.ofNullable(amount)
        .map(
            given ->
                Quantities.parse(given.toString())
                    .map(Quantities::milli)
                    .orElseThrow(() -> in.error("\"%.40s\" is not a quantity".formatted(given))));
  }

  /** A name that a GPUClass or a GPUBudget can have. */
  static String label(Document of, String text) {
    String name = text.toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9]+", "-");
    String label = name.substring(0, Math.min(name.length(), 56)).replaceAll("^-|-$", "");
    if (label.isEmpty()) {
      throw of.error(
          "\"%.40s\" has no letter from a to z and no digit, so no name can be made of it"
              .formatted(text));
    }
    return label;
  }
}
