package dev.berth.intake;

import dev.berth.core.model.Key;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.json.Trees;
import org.jspecify.annotations.Nullable;

/**
 * How far a watch has come.
 *
 * @param version the resourceVersion that it resumes from
 * @param last the object that it showed last, if any
 * @param lastVersion that object's own version; empty if it was deleted
 */
record Position(String version, @Nullable Key last, String lastVersion) {
  static final Position START = new Position("", null, "");

  /** What the API server says of a position. */
  enum Verdict {
    SAME_HISTORY,
    /** Too old to resume from, or to check. */
    COMPACTED,
    /** etcd has been restored from a snapshot that was taken before it. */
    OTHER_HISTORY
  }

  Position at(String later) {
    return new Position(later, last, lastVersion);
  }

  /**
   * Reads the last object as it was at this position. A watch would not condition a restore: it
   * waits in silence for a version that is in the future, and skips what was written anew below it.
   * It blocks.
   *
   * @throws ApiException if there is no answer either way
   */
  Verdict check(Transport transport, Watched<?> watched) {
    Call then =
        watched
            .metadata(last)
            .with("resourceVersion", version)
            .with("resourceVersionMatch", "Exact")
            .with("limit", "1");
    Reply reply = transport.send(then).join();
    if (reply.code() == 410) {
      return Verdict.COMPACTED;
    }
    if (reply.code() >= 500
        && reply.message().matches("(?s).*(Too large resource version|future revision).*")) {
      return Verdict.OTHER_HISTORY;
    }
    String found =
        Trees.items(reply.orFail("list " + watched.label()).json().getValue("items")).stream()
            .map(item -> Trees.string(item, "metadata", "resourceVersion"))
            .findFirst()
            .orElse("");
    return last == null || found.equals(lastVersion) ? Verdict.SAME_HISTORY : Verdict.OTHER_HISTORY;
  }
}
