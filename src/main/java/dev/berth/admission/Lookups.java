package dev.berth.admission;

import dev.berth.core.claims.AdmissionView;
import dev.berth.core.claims.UserChecks;
import dev.berth.core.model.Owner;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.VmiFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.ClaimUse;
import dev.berth.kube.calls.Controllers;
import io.smallrye.mutiny.Uni;
import io.vertx.core.json.JsonObject;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the webhook has to find out. */
interface Lookups {
  /** Asks placement. */
  Uni<AdmissionView> outlook(AdmissionView.Inquiry inquiry);

  Uni<Optional<ClassSpec>> gpuClass(String name);

  Uni<Optional<VmiFact>> vmi(Ref vmi);

  /** The claims and classes behind a user's entries. */
  Uni<List<UserChecks.Entry>> entries(String namespace, ClaimUse use);

  /** A pod's controller, that one's controller, and so on, as far as Berth may read. */
  Uni<List<Controllers.Link>> owners(String namespace, @Nullable Owner controller);

  /** Empty if there is no such PriorityClass. */
  Uni<Optional<JsonObject>> priorityClass(String name);
}
