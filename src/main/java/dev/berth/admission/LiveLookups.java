package dev.berth.admission;

import dev.berth.bus.Addresses;
import dev.berth.bus.Bus;
import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks;
import dev.berth.core.model.Key;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.ClaimEntry;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.kube.calls.Controllers;
import dev.berth.kube.calls.LiveReads;
import dev.berth.kube.client.ApiException;
import dev.berth.kube.client.Call;
import dev.berth.kube.client.KubeApi;
import dev.berth.kube.manifests.DocumentFacts;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what a manifest names from the API server, since it may have been made a moment ago. */
final class LiveLookups implements Lookups {
  /** Shorter than the API server's patience, so that the user is told why. */
  private static final Duration PATIENCE = Duration.ofSeconds(8);

  private final Bus bus;
  private final LiveReads live;
  private final KubeApi api;

  LiveLookups(Bus bus, KubeApi api) {
    this.bus = bus;
    this.live = new LiveReads(api);
    this.api = api;
  }

  @Override
  public Uni<AdmissionView> outlook(AdmissionView.Inquiry inquiry) {
    return Uni.createFrom()
        .emitter(
            answer ->
                bus.ask(Addresses.OUTLOOK, inquiry, PATIENCE)
                    .onSuccess(answer::complete)
                    .onFailure(
                        failure -> answer.fail(new ApiException("its ledger is not ready"))));
  }

  @Override
  public Uni<Optional<ClassSpec>> gpuClass(String name) {
    return live.gpuClass(name);
  }

  @Override
  public Uni<Optional<VmiFact>> vmi(Ref vmi) {
    return live.vmi(vmi);
  }

  @Override
  public Uni<List<UserChecks.Entry>> entries(String namespace, ClaimUse use) {
    return use.entries().isEmpty()
        ? Uni.createFrom().item(List.of())
        : Uni.join()
            .all(use.entries().stream().map(entry -> wanted(namespace, entry)).toList())
            .andFailFast();
  }

  @Override
  public Uni<List<Controllers.Link>> owners(String namespace, @Nullable Owner controller) {
    return Controllers.chain(namespace, controller, api);
  }

  @Override
  public Uni<Optional<JsonObject>> priorityClass(String name) {
    return api.persist(Call.get(DocumentFacts.PRIORITY_CLASS.path(new Key("", name))))
        .map(
            reply ->
                reply.notFound()
                    ? Optional.empty()
                    : Optional.of(reply.orFail("read PriorityClass " + name).json()));
  }

  private Uni<UserChecks.Entry> wanted(String namespace, ClaimEntry entry) {
    if (entry instanceof ClaimEntry.Template template) {
      return gpuClass(template.className())
          .map(found -> new UserChecks.Entry(entry, null, null, found.orElse(null)));
    }
    return live.claim(new Key(namespace, ((ClaimEntry.Named) entry).claim()))
        .chain(
            found ->
                found
                    .map(claim -> wanted(entry, claim))
                    .orElse(Uni.createFrom().item(new UserChecks.Entry(entry, null, null, null))));
  }

  /** A VM that restarts makes its next VMI before the claim shows that the last has ended. */
  private Uni<UserChecks.Entry> wanted(ClaimEntry entry, ClaimFact claim) {
    Ref user = claim.status().user();
    Uni<Boolean> inUse = user == null ? Uni.createFrom().item(false) : live.isLive(user);
    return inUse.chain(
        used ->
            gpuClass(claim.className())
                .map(
                    found ->
                        new UserChecks.Entry(
                            entry, claim, used ? user : null, found.orElse(null))));
  }
}
