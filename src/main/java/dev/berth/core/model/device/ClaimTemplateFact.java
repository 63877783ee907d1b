package dev.berth.core.model.device;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;

/** A ResourceClaimTemplate. */
public record ClaimTemplateFact(String uid, Key key, DeviceAsk ask) implements Fact {}
