package dev.berth.core.model.template;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Key;
import dev.berth.core.model.Resources;

/** A LimitRange: the requests that it gives a container which has none. */
public record LimitRangeFact(String uid, Key key, Resources defaults) implements Fact {}
