package dev.berth.kube.manifests;

import static java.util.Objects.requireNonNull;

import dev.berth.kube.json.Trees;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.snakeyaml.engine.v2.api.LoadSettings;
import org.snakeyaml.engine.v2.common.Anchor;
import org.snakeyaml.engine.v2.common.ScalarStyle;
import org.snakeyaml.engine.v2.composer.Composer;
import org.snakeyaml.engine.v2.constructor.StandardConstructor;
import org.snakeyaml.engine.v2.exceptions.YamlEngineException;
import org.snakeyaml.engine.v2.nodes.MappingNode;
import org.snakeyaml.engine.v2.nodes.Node;
import org.snakeyaml.engine.v2.nodes.ScalarNode;
import org.snakeyaml.engine.v2.nodes.SequenceNode;
import org.snakeyaml.engine.v2.nodes.Tag;
import org.snakeyaml.engine.v2.parser.ParserImpl;
import org.snakeyaml.engine.v2.scanner.StreamReader;

/**
 * Parses YAML, and turns each item of a list into plain values as soon as it ends. The parser's own
 * tree of a whole list takes fifty times the size of its text.
 */
final class ListComposer extends Composer {
  private static final int MAX_UNFOLDING = 10;

  /** An item, in the place of its tree. */
  static final class Item extends ScalarNode {
    final @Nullable Object fields;

    Item(Node tree, @Nullable Object fields) {
      super(Tag.STR, true, "", ScalarStyle.PLAIN, tree.getStartMark(), Optional.empty());
      this.fields = fields;
    }
  }

  private final LoadSettings yaml;
  private long valuesLeft;
  private int mappings;
  private int sequences;
  private boolean inItems;

  ListComposer(LoadSettings yaml, String text) {
    super(yaml, new ParserImpl(yaml, new StreamReader(yaml, text)));
    this.yaml = yaml;
    valuesLeft = MAX_UNFOLDING * (long) text.length();
  }

  /**
   * A copy that shares nothing through an alias, has only text for keys, and lacks what no plan
   * rests on.
   */
  @Nullable Object plain(Node tree) {
    valuesLeft -= unfolded(tree, new IdentityHashMap<>());
    if (valuesLeft < 0) {
      throw new YamlEngineException("its aliases unfold into too much");
    }
    Object fields = copy(new StandardConstructor(yaml).constructSingleDocument(Optional.of(tree)));
    if (!Trees.string(fields, "metadata", "uid").isEmpty()) {
      Documents.dropBulk(fields);
    }
    return fields;
  }

  @Override
  protected Node composeKeyNode(MappingNode parent) {
    Node key = super.composeKeyNode(parent);
    if (mappings == 1 && sequences == 0) {
      inItems = key instanceof ScalarNode name && name.getValue().equals("items");
    }
    return key;
  }

  @Override
  protected SequenceNode composeSequenceNode(Optional<Anchor> anchor) {
    sequences++;
    SequenceNode list = super.composeSequenceNode(anchor);
    sequences--;
    return list;
  }

  @Override
  protected Node composeMappingNode(Optional<Anchor> anchor) {
    boolean item = sequences == 1 && (mappings == 0 || (mappings == 1 && inItems));
    mappings++;
    Node tree = super.composeMappingNode(anchor);
    mappings--;
    return item && !Documents.isList(tree) ? new Item(tree, plain(tree)) : tree;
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

  private static @Nullable Object copy(@Nullable Object value) {
    if (value instanceof Map<?, ?> map) {
      Map<String, @Nullable Object> copy = new LinkedHashMap<>();
      map.forEach((key, each) -> copy.put(String.valueOf(key).intern(), copy(each)));
      return copy;
    }
    return value instanceof List<?> list
        ? list.stream().map(ListComposer::copy).collect(Collectors.toCollection(ArrayList::new))
        : value;
  }
}
