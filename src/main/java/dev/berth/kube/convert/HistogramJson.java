package dev.berth.kube.convert;

import static dev.berth.kube.json.Trees.at;
import static dev.berth.kube.json.Trees.items;

import dev.berth.api.Names;
import dev.berth.config.PublishedSettings;
import dev.berth.config.Settings;
import dev.berth.core.model.Key;
import dev.berth.core.model.Quantities;
import dev.berth.core.model.Requirement;
import dev.berth.core.model.cluster.DemandHistogram;
import dev.berth.core.model.cluster.HistogramFact;
import dev.berth.core.model.cluster.NodeTerm;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.json.Fields;
import dev.berth.kube.json.Trees;
import io.fabric8.kubernetes.api.model.GenericKubernetesResource;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ConfigMap that keeps the histogram, and the settings that go with it. What is written reads
 * back equal.
 */
public final class HistogramJson {
  public static final ApiType TYPE = new ApiType("", "v1", "ConfigMap", "configmaps", true);
  public static final Key KEY = new Key(Names.NAMESPACE, "berth-mix");

  private static final String FIELD = "mix.json";
  private static final String SETTINGS = "settings";
  private static final int VERSION = 1;

  private HistogramJson() {}

  public static Call write(DemandHistogram histogram) {
    JsonObject json =
        JsonObject.of(
            "version",
            VERSION,
            "untilReview",
            histogram.untilReview(),
            "active",
            write(histogram.active()),
            "seen",
            write(histogram.seen()));
    return set(FIELD, json.encode());
  }

  /** Publishes the settings that a forecast depends on. */
  public static Call write(Settings settings) {
    return set(SETTINGS, String.join("\n", PublishedSettings.of(settings)));
  }

  /** Those settings, as {@code KEY=VALUE}. */
  public static List<String> settings(JsonObject map) {
    return Trees.string(map, "data", SETTINGS)
        .lines()
        .filter(line -> line.contains("=") && !line.startsWith("kubeconfig"))
        .toList();
  }

  /** Makes the ConfigMap if there is none. */
  public static Call create() {
    return apply("berth", new JsonObject());
  }

  /** Each field has a manager of its own, or setting one would remove the other. */
  private static Call set(String field, String text) {
    return apply("berth-" + field, JsonObject.of(field, text));
  }

  private static Call apply(String manager, JsonObject data) {
    return Call.apply(
        TYPE.path(KEY),
        manager,
        JsonObject.of(
            "apiVersion",
            "v1",
            "kind",
            TYPE.kind(),
            "metadata",
            JsonObject.of("name", KEY.name()),
            "data",
            data));
  }

  /**
   * One that cannot be read is no histogram: packing is then a little worse until it is learnt
   * again.
   */
  public static HistogramFact read(GenericKubernetesResource map) {
    String uid = Fields.text(map.getMetadata().getUid());
    try {
      JsonObject json = new JsonObject(Trees.string(map.getAdditionalProperties(), "data", FIELD));
      return new HistogramFact(
          uid,
          new DemandHistogram(
              read(json.getValue("active")),
              read(json.getValue("seen")),
              Trees.integer(json.getValue("untilReview")).orElse(1)));
    } catch (DecodeException | ClassCastException unreadable) {
      return new HistogramFact(uid, DemandHistogram.NONE);
    }
  }

  private static List<JsonObject> write(List<DemandHistogram.Entry> entries) {
    List<JsonObject> all = new ArrayList<>();
    for (DemandHistogram.Entry entry : entries) {
      DemandHistogram.Shape shape = entry.shape();
      JsonObject json =
          JsonObject.of(
              "cpu",
              shape.cpu(),
              "cards",
              shape.cards(),
              "milli",
              shape.milli(),
              "weight",
              entry.weight(),
              "memory",
              entry.memory());
      all.add(
          shape.tied()
              ? json.put("class", shape.className()).put("where", Selectors.toJson(shape.where()))
              : json);
    }
    return all;
  }

  private static List<DemandHistogram.Entry> read(@Nullable Object entries) {
    return items(entries).stream()
        .map(
            entry ->
                new DemandHistogram.Entry(
                    new DemandHistogram.Shape(
                        (long) number(entry, "cpu"),
                        (int) number(entry, "cards"),
                        (int) Math.min(1000, number(entry, "milli")),
                        items(at(entry, "where")).stream()
                            .map(
                                term ->
                                    new NodeTerm(
                                        requirements(at(term, "matchExpressions")),
                                        requirements(at(term, "matchFields"))))
                            .toList(),
                        Fields.nonEmpty(Trees.string(entry, "class"))),
                    number(entry, "weight"),
                    number(entry, "memory")))
        .filter(entry -> entry.weight() > 0)
        .toList();
  }

  private static List<Requirement> requirements(@Nullable Object list) {
    return items(list).stream()
        .map(
            each ->
                new Requirement(
                    Trees.string(each, "key"),
                    Trees.string(each, "operator"),
                    items(at(each, "values")).stream().map(String::valueOf).toList()))
        .toList();
  }

  private static double number(@Nullable Object entry, String key) {
    return at(entry, key) instanceof Number number
        ? Math.max(0, Math.min(number.doubleValue(), (double) Quantities.MAX))
        : 0;
  }
}
