package dev.berth.core.model.template;

import dev.berth.core.model.Fact;
import dev.berth.core.model.Resources;
import dev.berth.core.model.Selector;
import dev.berth.core.model.cluster.Toleration;
import java.util.List;

/** A RuntimeClass: what it adds to the pods that name it. */
public record RuntimeClassFact(
    String uid, String name, Resources overhead, Selector nodes, List<Toleration> tolerations)
    implements Fact {}
