package dev.berth.kube;

import static java.util.Objects.requireNonNull;

import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.api.lowlevel.Compose;
import org.snakeyaml.engine.v2.constructor.StandardConstructor;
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
          .setAllowDuplicateKeys(true)
          .build();

  /** A string in JSON has no line break, so this is only ever found between documents. */
  private static final Pattern NEXT_JSON_DOCUMENT = Pattern.compile("}(\\s*\\n)[ \\t]*(?=\\{)");

  private static final int MAX_UNFOLDING = 10;

  private Documents() {}

  public static List<Document> parse(String name, String given) {
    String text = given.startsWith("\uFEFF") ? given.substring(1) : given;
    if (text.stripLeading().matches("(?s)[\\[{]\\s*[\"{].*")) {
      // JSON is YAML, but for its tabs and its unmarked documents.
      text = NEXT_JSON_DOCUMENT.matcher(text.replace('\t', ' ')).replaceAll("}$1--- ");
    }
    List<Document> documents = new ArrayList<>();
    try {
      for (Node node : new Compose(YAML).composeAllFromString(text)) {
        if (unfolded(node, new IdentityHashMap<>()) > MAX_UNFOLDING * (long) text.length()) {
          throw new InputException(name + ": its aliases unfold into too much");
        }
        collect(name, node, "", documents);
      }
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
  private static void collect(String name, Node node, String listed, List<Document> documents) {
    String source = name + node.getStartMark().map(mark -> ":" + (mark.getLine() + 1)).orElse("");
    if (node instanceof SequenceNode list) {
      list.getValue().forEach(item -> collect(name, item, listed, documents));
    } else if (node instanceof MappingNode object && text(object, "kind").endsWith("List")) {
      String type =
          text(object, "apiVersion") + " " + text(object, "kind").replaceFirst("List$", "");
      field(object, "items").ifPresent(items -> collect(name, items, type, documents));
    } else if (node instanceof MappingNode) {
      documents.add(
          document(
              source,
              new StandardConstructor(YAML).constructSingleDocument(Optional.of(node)),
              listed));
    } else if (!(node instanceof ScalarNode scalar && scalar.getValue().matches("|null|~"))) {
      throw new InputException(source + ": is not a Kubernetes object");
    }
  }

  private static Document document(String source, @Nullable Object fields, String listed) {
    JsonObject json = new JsonObject();
    Trees.fields(fields).forEach((key, value) -> json.put(String.valueOf(key), plain(value)));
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

  /** How many values a node has once each alias is a copy. */
  private static long unfolded(Node node, IdentityHashMap<Node, Long> known) {
    if (node instanceof ScalarNode) {
      return 1;
    }
    if (!known.containsKey(node)) {
      Stream<Node> children =
          node instanceof MappingNode object
              ? object.getValue().stream()
                  .flatMap(pair -> Stream.of(pair.getKeyNode(), pair.getValueNode()))
              : node instanceof SequenceNode list ? list.getValue().stream() : Stream.empty();
      known.put(node, 1 + children.mapToLong(child -> unfolded(child, known)).sum());
    }
    return requireNonNull(known.get(node));
  }

  /** A copy that shares nothing through an alias, and has only text for keys. */
  private static @Nullable Object plain(@Nullable Object value) {
    if (value instanceof Map<?, ?> map) {
      Map<String, @Nullable Object> copy = new LinkedHashMap<>();
      map.forEach((key, each) -> copy.put(String.valueOf(key), plain(each)));
      return copy;
    }
    return value instanceof List<?> list
        ? list.stream().map(Documents::plain).collect(Collectors.toCollection(ArrayList::new))
        : value;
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
