package dev.berth.web;

import static java.util.Objects.requireNonNullElse;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.commands.OperatorRequest;
import dev.berth.core.model.Key;
import dev.berth.kube.json.Trees;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import io.vertx.ext.web.RoutingContext;
import io.vertx.ext.web.handler.HttpException;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What an operator can ask the leader to do, and the record of how that went. */
record Actions(Bus bus, Activity activity) {
  private static final Logger LOG = LoggerFactory.getLogger(Actions.class);
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  void sync(RoutingContext http) {
    String group = Trees.string(body(http), "group");
    String node = Trees.string(body(http), "node");
    nudge(
        http,
        "Sync",
        group.isEmpty() ? "node " + node : "group " + group,
        group.isEmpty()
            ? new OperatorRequest.SyncNode(node)
            : new OperatorRequest.SyncGroup(group));
  }

  void retry(RoutingContext http) {
    JsonObject body = body(http);
    OperatorRequest.Retry retry =
        new OperatorRequest.Retry(
            Trees.string(body, "kind"),
            new Key(Trees.string(body, "namespace"), Trees.string(body, "name")));
    nudge(http, "Retry", retry.kind() + " " + retry.key(), retry);
  }

  private void nudge(RoutingContext http, String what, String subject, OperatorRequest nudge) {
    bus.ask(Addresses.NUDGE, nudge, PATIENCE)
        .onComplete(
            found -> {
              String refusal =
                  found.failed()
                      ? String.valueOf(found.cause().getMessage())
                      : found.result() ? "" : "There is nothing to do for " + subject + ".";
              log(http, what, subject, refusal);
              if (refusal.isEmpty()) {
                http.json(JsonObject.of("done", what + " of " + subject + " has begun."));
              } else {
                Gatekeeper.refuse(http, found.failed() ? 409 : 404, refusal);
              }
            });
  }

  /** The refusal is empty for a success. */
  void log(RoutingContext http, String what, String subject, String refusal) {
    String detail =
        "asked by "
            + plain(Gatekeeper.user(http).name())
            + (refusal.isEmpty() ? "" : ": " + plain(refusal));
    String outcome = refusal.isEmpty() ? Activity.DONE : Activity.REFUSED;
    LOG.info("{} for {}, {} ({})", what, plain(subject), detail, outcome);
    activity.add(what, plain(subject), detail, outcome);
  }

  static JsonObject body(RoutingContext http) {
    try {
      return requireNonNullElse(http.body().asJsonObject(), new JsonObject());
    } catch (DecodeException | ClassCastException e) {
      throw new HttpException(400, "The body must be a JSON object.", e);
    }
  }

  /** One line of a bounded length. */
  private static String plain(String text) {
    return text.substring(0, Math.min(text.length(), 400)).replaceAll("\\p{Cc}", " ");
  }
}
