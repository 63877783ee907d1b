package dev.berth.kube.convert;

import dev.berth.core.model.Charge;
import dev.berth.core.model.Quantities;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonArray;
import io.vertx.core.json.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The annotation that records what a released pod counts against its tenant. */
public final class Charges {
  private Charges() {}

  public static String write(List<Charge> charges) {
    JsonArray json = new JsonArray();
    for (Charge charge : charges) {
      if (charge.resource().isEmpty()) {
        json.add(JsonObject.of("claim", charge.claim()));
        continue;
      }
      JsonObject entry =
          JsonObject.of(
              "resource", charge.resource(), "amount", Quantities.ofMilli(charge.units()));
      if (charge.milli() != charge.units()) {
        entry.put("gpus", Quantities.ofMilli(charge.milli()));
      }
      if (charge.classes().size() == 1) {
        entry.put("class", charge.classes().get(0));
      } else if (!charge.classes().isEmpty()) {
        entry.put("classes", charge.classes());
      }
      json.add(charge.claim().isEmpty() ? entry : entry.put("claim", charge.claim()));
    }
    return json.encode();
  }

  /** The charges, or none if the annotation cannot be read. */
  static List<Charge> read(@Nullable String annotation) {
    if (annotation == null) {
      return List.of();
    }
    List<Charge> charges = new ArrayList<>();
    try {
      for (Object item : new JsonArray(annotation)) {
        if (item instanceof JsonObject entry
            && entry.getValue("resource") instanceof String resource) {
          milli(entry, "amount")
              .ifPresent(
                  units ->
                      charges.add(
                          new Charge(
                              resource.intern(),
                              classes(entry),
                              milli(entry, "gpus").orElse(units),
                              units,
                              false,
                              Trees.string(entry, "claim"))));
        } else if (Trees.at(item, "claim") instanceof String claim) {
          charges.add(Charge.free(claim));
        }
      }
    } catch (DecodeException | ClassCastException unreadable) {
      return List.of();
    }
    return List.copyOf(charges);
  }

  private static Optional<Long> milli(JsonObject entry, String key) {
    return Quantities.parse(String.valueOf(entry.getValue(key)))
        .filter(amount -> amount.signum() > 0)
        .map(Quantities::milli);
  }

  private static List<String> classes(JsonObject entry) {
    return Stream.concat(
            Stream.ofNullable(entry.getValue("class")),
            Trees.items(entry.getValue("classes")).stream())
        .map(name -> String.valueOf(name).intern())
        .distinct()
        .toList();
  }
}
