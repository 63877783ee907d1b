package dev.berth.bus;

import io.vertx.core.json.JsonObject;

/**
 * The webhook's Secret or one of its configurations. Nobody may change the object.
 *
 * @param object empty if there is none
 */
public record Registered(String kind, JsonObject object) {}
