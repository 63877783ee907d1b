package dev.berth.core.filter;

import dev.berth.core.ledger.Changes;
import org.jspecify.annotations.Nullable;

/**
 * Why one node cannot take a pod.
 *
 * @param detail what fills the gap in the kind's phrase
 */
public record FilterFailure(Kind kind, String detail) implements FilterResult {

  /** The kinds, each with its words for one node and for several. None names another tenant. */
  public enum Kind {
    NOT_READY("is not ready", "are not ready"),
    CORDONED("is cordoned", "are cordoned"),
    TAINTED("is tainted", "are tainted"),
    NOT_SELECTED(
        "is outside the pod's node selector or affinity",
        "are outside the pod's node selector or affinity"),
    OTHER_CLASS("is not of class %s", "are not of class %s"),
    VOLUME("cannot mount the pod's volumes", "cannot mount the pod's volumes"),
    NO_VOLUME(
        "has no free volume or storage for the pod's claims",
        "have no free volume or storage for the pod's claims"),
    ATTACH_LIMIT("is at its limit of attached volumes", "are at their limit of attached volumes"),
    LACKS("has no %s", "have no %s"),
    SHORT("has less than %s free", "have less than %s free"),
    OVERDRAWN("has fewer %s than are held on it", "have fewer %s than are held on them"),
    HELD(
        "has room that is kept for a larger workload which has waited long",
        "have room that is kept for a larger workload which has waited long"),
    KEPT(
        "has room that is kept for a workload for which pods are being evicted",
        "have room that is kept for a workload for which pods are being evicted"),
    NO_SUCH_DEVICE(
        "has no DRA device that a request selects", "have no DRA device that a request selects"),
    DEVICES_IN_USE(
        "has too few free DRA devices for the pod's requests",
        "have too few free DRA devices for the pod's requests"),
    DEVICES_PROMISED(
        "keeps DRA devices for a claim or a gang, which the scheduler could give to this pod instead",
        "keep DRA devices for a claim or a gang, which the scheduler could give to this pod instead"),
    DEVICES_PENDING("is waiting for %s", "are waiting for %s"),
    SELECTOR_ERROR(
        "has a device on which a selector fails (%s)",
        "have a device on which a selector fails (%s)"),
    SELECTOR_UNSUPPORTED(
        "needs a selector that Berth cannot run (%s)",
        "need a selector that Berth cannot run (%s)"),
    OFFERED_TWICE(
        "offers its GPUs through both a device plugin and DRA",
        "offer their GPUs through both a device plugin and DRA"),
    OUTSIDE_CLAIM(
        "could give the pod other DRA devices than its claims hold",
        "could give the pod other DRA devices than its claims hold"),
    CLAIM_ELSEWHERE(
        "is not the node of a ResourceClaim that the pod shares",
        "are not the node of a ResourceClaim that the pod shares"),
    FULL("has no room for another pod", "have no room for another pod"),
    PORT("has host port %s in use", "have host port %s in use"),
    UNSHAREABLE("has %s", "have %s"),
    UNHEALTHY_GPU(
        "has an unhealthy GPU, so no pod joins its shared GPUs",
        "have an unhealthy GPU, so no pod joins their shared GPUs"),
    NO_SHARE("has %s free", "have %s free"),
    NO_RESERVATION_ROOM("has no room for a reservation pod", "have no room for a reservation pod"),
    LOST_SHARED_GPU(
        "is waiting for the sharers of a lost GPU to end",
        "are waiting for the sharers of a lost GPU to end"),
    SCALING(
        "opens no shared GPU while the cluster scales up",
        "open no shared GPU while the cluster scales up"),
    RESERVATION_FAILED(
        "lately failed to reserve a GPU (%s)", "lately failed to reserve a GPU (%s)"),
    REFUSED(
        "was lately refused by the scheduler for a pod of this owner",
        "were lately refused by the scheduler for a pod of this owner"),
    AFFINITY(
        "does not meet the pod's affinity to other pods",
        "do not meet the pod's affinity to other pods"),
    ANTI_AFFINITY("is ruled out by pod anti-affinity", "are ruled out by pod anti-affinity"),
    OVER_BUDGET(
        "has room that the budget does not allow", "have room that the budget does not allow"),
    SPREAD("would break the spread over %s", "would break the spread over %s");

    private final String one;
    private final String many;

    Kind(String one, String many) {
      this.one = one;
      this.many = many;
    }
  }

  public static FilterFailure of(Kind kind) {
    return new FilterFailure(kind, "");
  }

  /** For example, "4 are tainted". */
  String phrase(int nodes) {
    return nodes + " " + (nodes == 1 ? kind.one : kind.many).replace("%s", detail);
  }

  /** For example, "is tainted". */
  public String ofOne() {
    return kind.one.replace("%s", detail);
  }

  /** What can cure this, other than a change to the node itself. */
  Changes.@Nullable Topic curedBy() {
    return switch (kind) {
      case AFFINITY, ANTI_AFFINITY, SPREAD -> Changes.Topic.NEIGHBOURS;
      case VOLUME, NO_VOLUME, ATTACH_LIMIT -> Changes.Topic.VOLUMES;
      case OVER_BUDGET -> Changes.Topic.BUDGETS;
      case SCALING -> Changes.Topic.SCALING;
      case HELD -> Changes.Topic.FAIRNESS;
      default -> null;
    };
  }
}
