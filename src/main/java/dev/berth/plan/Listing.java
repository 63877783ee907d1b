package dev.berth.plan;

import dev.berth.api.Names;
import dev.berth.core.model.CrdInstalled;
import dev.berth.core.model.Fact;
import dev.berth.core.model.ObjectKind;
import dev.berth.core.model.claim.VmisKnown;
import dev.berth.core.model.cluster.BudgetsMissing;
import dev.berth.kube.calls.Discovery;
import dev.berth.kube.calls.Pages;
import dev.berth.kube.client.ApiPaths;
import dev.berth.kube.client.ApiType;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.Reply;
import dev.berth.kube.client.Transport;
import dev.berth.kube.convert.HistogramJson;
import dev.berth.kube.kinds.Kind;
import dev.berth.kube.manifests.Document;
import dev.berth.kube.manifests.DocumentFacts;
import dev.berth.kube.reports.QuotaJson;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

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
    return new Discovery(transport).serves(type);
  }

  /** All that placement decides on. */
  public List<Document> all() {
    List<Document> documents = new ArrayList<>();
    for (ApiType type : DocumentFacts.all()) {
      if (!type.equals(HistogramJson.TYPE) && !type.equals(QuotaJson.TYPE)) {
        documents.addAll(list(type, "", true));
      }
    }
    documents.addAll(list(DocumentFacts.PRIORITY_CLASS, "", false));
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
    return DocumentFacts.all().stream()
        .filter(
            type ->
                (type.namespaced() && !type.equals(HistogramJson.TYPE))
                    || type.equals(ApiType.of(ObjectKind.CLASS)))
        .flatMap(
            type ->
                list(
                    type,
                    type.namespaced() ? namespace : "",
                    type.equals(ApiType.of(ObjectKind.POD)))
                    .stream())
        .toList();
  }

  /** All objects of a kind in the first of some versions that is served; none if no version is. */
  public List<Document> of(ApiType type, String... olderVersions) {
    List<Document> documents = new ArrayList<>();
    Stream.concat(Stream.of(type), Stream.of(olderVersions).map(type::in))
        .map(version -> Pages.read(transport, version, "", documents::add))
        .filter(reply -> !reply.notFound())
        .findFirst()
        .ifPresent(reply -> reply.orFail("list " + type.plural()));
    return documents;
  }

  /** Other projects' kinds may be absent, or closed to a user who can read the rest. */
  private List<Document> list(ApiType type, String namespace, boolean needed) {
    List<Document> documents = new ArrayList<>();
    Reply reply = Pages.read(transport, type, namespace, documents::add);
    boolean vital =
        needed
            && ((type.group().isEmpty()
                    && !Set.of("ResourceQuota", "LimitRange").contains(type.kind()))
                || type.group().equals(Names.GROUP));
    Optional<ApiType> older =
        Kind.ALL.stream()
            .flatMap(kind -> kind.versions().dropWhile(each -> !each.equals(type)))
            .filter(each -> !each.equals(type))
            .findFirst();
    if (reply.notFound() && older.isPresent()) {
      return list(older.get(), namespace, needed);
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
