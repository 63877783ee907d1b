package dev.berth.kube.manifests;

import dev.berth.kube.json.Trees;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.exceptions.MarkedYamlEngineException;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.schema.CoreSchema;

/** Reads manifests as kubectl does: YAML or JSON, with any number of documents and lists. */
public final class Documents {
  private static final LoadSettings YAML =
      LoadSettings.builder()
          .setSchema(new CoreSchema())
          .setCodePointLimit(Integer.MAX_VALUE)
          // The parser copies all of the token that it is in each time that it fills this buffer.
          .setBufferSize(1 << 20)
          .setAllowDuplicateKeys(true)
          .build();

  /** A string in JSON has no line break, so this is only ever found between documents. */
  private static final Pattern NEXT_JSON_DOCUMENT = Pattern.compile("}(\\s*\\n)[ \\t]*(?=\\{)");

  /** All of a container that a decision rests on. */
  private static final Set<String> CONTAINER_FIELDS =
      Set.of("name", "resources", "ports", "restartPolicy");

  private Documents() {}

  public static List<Document> parse(String name, String given) {
    String text = given.startsWith("\uFEFF") ? given.substring(1) : given;
    if (text.stripLeading().matches("(?s)[\\[{]\\s*[\"{].*")) {
      // JSON is YAML, but for its tabs and its unmarked documents.
      text = NEXT_JSON_DOCUMENT.matcher(text.replace('\t', ' ')).replaceAll("}$1--- ");
    }
    List<Document> documents = new ArrayList<>();
    try {
      ListComposer composer = new ListComposer(YAML, text);
      composer.forEachRemaining(node -> collect(name, composer, node, "", documents));
      return documents;
    } catch (MarkedYamlEngineException e) {
      throw new InputException(
          name
              + e.getProblemMark().map(mark -> ":" + (mark.getLine() + 1)).orElse("")
              + ": "
              + e.getProblem());
    } catch (YamlEngineException e) {
      throw new InputException(name + ": " + e.getMessage());
    } catch (StackOverflowError e) {
      throw new InputException(name + ": is nested too deeply");
    }
  }

  /** The items of a list of one kind, as the API server gives it, say neither kind nor version. */
  private static void collect(
      String name, ListComposer composer, Node node, String listed, List<Document> documents) {
    String source = name + node.getStartMark().map(mark -> ":" + (mark.getLine() + 1)).orElse("");
    if (node instanceof SequenceNode list) {
      list.getValue().forEach(item -> collect(name, composer, item, listed, documents));
    } else if (node instanceof MappingNode object && isList(object)) {
      String type =
          text(object, "apiVersion") + " " + text(object, "kind").replaceFirst("List$", "");
      field(object, "items").ifPresent(items -> collect(name, composer, items, type, documents));
    } else if (node instanceof MappingNode) {
      documents.add(document(source, composer.plain(node), listed));
    } else if (node instanceof ListComposer.Item item) {
      documents.add(new Document(source, document(source, item.fields, listed).json(), true));
    } else if (!(node instanceof ScalarNode scalar && scalar.getValue().matches("|null|~"))) {
      throw new InputException(source + ": is not a Kubernetes object");
    }
  }

  private static Document document(String source, @Nullable Object fields, String listed) {
    JsonObject json = new JsonObject();
    Trees.fields(fields).forEach((key, value) -> json.put(String.valueOf(key), value));
    if (!listed.isEmpty() && !listed.endsWith(" ")) {
      json.getMap().putIfAbsent("apiVersion", listed.substring(0, listed.indexOf(' ')));
      json.getMap().putIfAbsent("kind", listed.substring(listed.indexOf(' ') + 1));
    }
    for (String required : List.of("apiVersion", "kind")) {
      if (Trees.string(json, required).isEmpty()) {
        throw new InputException(source + ": the object has no " + required);
      }
    }
    if ((Trees.string(json, "metadata", "name") + Trees.string(json, "metadata", "generateName"))
        .isEmpty()) {
      throw new InputException(
          source + ": the " + json.getString("kind") + " has no metadata.name");
    }
    return new Document(source, json);
  }

  static boolean isList(Node node) {
    return node instanceof MappingNode object && text(object, "kind").endsWith("List");
  }

  /** Takes from an object, or a pod's template, the large parts that no decision rests on. */
  static void dropBulk(@Nullable Object object) {
    if (Trees.at(object, "metadata", "managedFields") != null) {
      Trees.fields(Trees.at(object, "metadata")).remove("managedFields");
    }
    Stream.of("initContainers", "containers")
        .flatMap(list -> Trees.items(Trees.at(object, "spec", list)).stream())
        .map(Trees::fields)
        .filter(container -> !container.isEmpty())
        .forEach(container -> container.keySet().retainAll(CONTAINER_FIELDS));
  }

  private static String text(MappingNode object, String key) {
    return field(object, key)
        .filter(ScalarNode.class::isInstance)
        .map(node -> ((ScalarNode) node).getValue())
        .orElse("");
  }

  private static Optional<Node> field(MappingNode object, String key) {
    return object.getValue().stream()
        .filter(pair -> pair.getKeyNode() instanceof ScalarNode name && name.getValue().equals(key))
        .map(pair -> pair.getValueNode())
        .findFirst();
  }
}
