package dev.berth.kube.calls;

import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.json.Trees;

/** Asks the API server which kinds it serves. Any user may. It blocks. */
public record Discovery(Transport transport) {
  public boolean serves(ApiType type) {
    Reply reply = transport.send(Call.get("/apis/" + type.apiVersion())).join();
    return !reply.notFound()
        && Trees.items(
                reply.orFail("read the kinds of " + type.apiVersion()).json().getValue("resources"))
            .stream()
            .anyMatch(resource -> Trees.string(resource, "name").equals(type.plural()));
  }
}
