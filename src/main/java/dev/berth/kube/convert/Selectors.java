package dev.berth.kube.convert;

import static dev.berth.kube.json.Fields.list;
import static dev.berth.kube.json.Fields.map;
import static dev.berth.kube.json.Fields.text;

import dev.berth.core.model.Requirement;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.core.model.cluster.Toleration;
import dev.berth.kube.json.Fields;
import io.fabric8.kubernetes.api.model.LabelSelector;
import io.fabric8.kubernetes.api.model.LabelSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorRequirement;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Selectors, node terms and tolerations, from API form to facts and back. */
public final class Selectors {
  private Selectors() {}

  public static Selector ofLabels(@Nullable Map<String, String> labels) {
    return map(labels).isEmpty() ? Selector.ALL : new Selector(List.copyOf(equalities(labels)));
  }

  public static Selector of(@Nullable LabelSelector selector) {
    if (selector == null) {
      return Selector.NONE;
    }
    List<Requirement> requirements = equalities(selector.getMatchLabels());
    for (LabelSelectorRequirement each : list(selector.getMatchExpressions())) {
      requirements.add(requirement(each.getKey(), each.getOperator(), each.getValues()));
    }
    return new Selector(List.copyOf(requirements));
  }

  public static List<NodeTerm> terms(@Nullable NodeSelector selector) {
    return selector == null
        ? List.of()
        : list(selector.getNodeSelectorTerms()).stream().map(Selectors::term).toList();
  }

  static NodeTerm term(NodeSelectorTerm term) {
    return new NodeTerm(
        requirements(term.getMatchExpressions()), requirements(term.getMatchFields()));
  }

  /** The terms as the API has them. Those that were read come out as they went in. */
  public static JsonArray toJson(List<NodeTerm> terms) {
    JsonArray json = new JsonArray();
    for (NodeTerm term : terms) {
      json.add(
          JsonObject.of(
              "matchExpressions",
              requirementsJson(term.labels()),
              "matchFields",
              requirementsJson(term.fields())));
    }
    return json;
  }

  /** A toleration as the API server stores it, with no empty fields. */
  public static JsonObject toJson(Toleration toleration) {
    JsonObject json =
        JsonObject.of(
            "key",
            toleration.key(),
            "operator",
            toleration.operator(),
            "value",
            toleration.value(),
            "effect",
            toleration.effect(),
            "tolerationSeconds",
            toleration.seconds());
    json.getMap().values().removeIf(value -> value == null || value.equals(""));
    return json;
  }

  public static Requirement requirement(
      @Nullable String key, @Nullable String operator, @Nullable List<String> values) {
    return new Requirement(
        text(key), text(operator), list(values).stream().map(Fields::text).toList());
  }

  private static JsonArray requirementsJson(List<Requirement> requirements) {
    JsonArray json = new JsonArray();
    for (Requirement each : requirements) {
      json.add(
          JsonObject.of(
              "key",
              each.key(),
              "operator",
              each.operator(),
              "values",
              new JsonArray(each.values())));
    }
    return json;
  }

  private static List<Requirement> requirements(@Nullable List<NodeSelectorRequirement> given) {
    return list(given).stream()
        .map(each -> requirement(each.getKey(), each.getOperator(), each.getValues()))
        .toList();
  }

  private static List<Requirement> equalities(@Nullable Map<String, String> labels) {
    List<Requirement> requirements = new ArrayList<>();
    new TreeMap<>(map(labels))
        .forEach((key, value) -> requirements.add(Requirement.equal(key, text(value))));
    return requirements;
  }

  /** A pod's affinity, with each of these terms narrowed to one node. */
  public static JsonObject pinning(List<NodeTerm> terms, String node) {
    JsonObject required = JsonObject.of("nodeSelectorTerms", toJson(NodeTerm.pinned(terms, node)));
    return JsonObject.of(
        "nodeAffinity", JsonObject.of("requiredDuringSchedulingIgnoredDuringExecution", required));
  }
}
