package dev.berth.plan;

import dev.berth.api.Names;
import dev.berth.core.facts.BudgetsMissing;
import dev.berth.core.facts.CrdInstalled;
import dev.berth.core.facts.Fact;
import dev.berth.core.facts.ObjectKind;
import dev.berth.core.facts.VmisKnown;
import dev.berth.kube.ApiPaths;
import dev.berth.kube.ApiType;
import dev.berth.kube.Call;
import dev.berth.kube.Document;
import dev.berth.kube.HistogramJson;
import dev.berth.kube.Kinds;
import dev.berth.kube.Pages;
import dev.berth.kube.Reply;
import dev.berth.kube.ResourceQuotaFacts;
import dev.berth.kube.Transport;
import dev.berth.kube.Trees;
import java.util.ArrayList;
import java.util.List;

/** Reads a live cluster once. It blocks. */
public record Listing(Transport transport) {

  /** The user may not read the whole cluster. */
  public static final class ForbiddenException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    ForbiddenException(String message) {
      super(message, null, false, false);
    }
  }

  /** What the controller learns from the CRDs. Any user may ask which kinds are served. */
  public List<Fact> installed(boolean enforcing) {
    List<Fact> facts = new ArrayList<>(List.of(new VmisKnown()));
    ApiType workloads = ApiType.of(ObjectKind.WORKLOAD);
    if (serves(workloads) || serves(workloads.in("v1beta1"))) {
      facts.add(new CrdInstalled(ObjectKind.WORKLOAD));
    }
    if (serves(ApiType.of(ObjectKind.POD_GROUP))) {
      facts.add(new CrdInstalled(ObjectKind.POD_GROUP));
    }
    if (enforcing && !serves(ApiType.of(ObjectKind.BUDGET))) {
      facts.add(new BudgetsMissing());
    }
    return facts;
  }

  private boolean serves(ApiType type) {
    Reply reply = transport.send(Call.get("/apis/" + type.apiVersion())).join();
    return !reply.notFound()
        && Trees.items(
                reply.orFail("read the kinds of " + type.apiVersion()).json().getValue("resources"))
            .stream()
            .anyMatch(resource -> Trees.string(resource, "name").equals(type.plural()));
  }

  /** All that placement decides on. */
  public List<Document> all() {
    List<Document> documents = new ArrayList<>();
    for (ApiType type : Kinds.all()) {
      if (!type.equals(HistogramJson.TYPE)) {
        documents.addAll(list(type, "", true));
      }
    }
    documents.addAll(list(Kinds.PRIORITY_CLASS, "", false));
    Reply histogram =
        transport
            .send(Call.get(ApiPaths.object("v1", HistogramJson.TYPE.plural(), HistogramJson.KEY)))
            .join();
    if (histogram.ok()) {
      documents.add(new Document("the cluster", histogram.json()));
    }
    return documents;
  }

  /** What a tenant may read of one namespace. */
  public List<Document> within(String namespace) {
    return Kinds.all().stream()
        .filter(type -> type.namespaced() && !type.equals(HistogramJson.TYPE))
        .flatMap(type -> list(type, namespace, type.equals(ApiType.of(ObjectKind.POD))).stream())
        .toList();
  }

  /** Other projects' kinds may be absent, or closed to a user who can read the rest. */
  private List<Document> list(ApiType type, String namespace, boolean needed) {
    List<Document> documents = new ArrayList<>();
    Reply reply = Pages.read(transport, type, namespace, documents::add);
    boolean vital =
        needed
            && ((type.group().isEmpty() && !type.equals(ResourceQuotaFacts.TYPE))
                || type.group().equals(Names.GROUP));
    if (reply.notFound() && type.version().equals("v1beta2")) {
      return list(type.in("v1beta1"), namespace, needed);
    }
    if (reply.notFound() || (reply.code() == 403 && !vital)) {
      return List.of();
    }
    if (reply.code() == 403) {
      throw new ForbiddenException(reply.message());
    }
    reply.orFail("list " + type.plural());
    return documents;
  }
}
