package dev.berth.core.claims;

import static java.util.Objects.requireNonNull;

import dev.berth.core.ledger.Quota;
import dev.berth.core.model.Blocker;
import dev.berth.core.model.Ref;
import dev.berth.core.model.claim.ClaimFact;
import dev.berth.core.model.cluster.ClassSpec;
import dev.berth.core.model.pod.ClaimEntry;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Whether a new VMI or pod may name the claims that it does. */
public final class UserChecks {
  /**
   * One entry, with what was read for it.
   *
   * @param claim the claim that a named entry names, if it exists
   * @param holder the live user that has that claim, if one does
   */
  public record Entry(
      ClaimEntry entry,
      @Nullable ClaimFact claim,
      @Nullable Ref holder,
      @Nullable ClassSpec gpuClass) {
    public int count() {
      return entry instanceof ClaimEntry.Template template
          ? template.count()
          : claim == null ? 0 : claim.count();
    }
  }

  /** No node has more devices of one kind, and each becomes an entry in the VMI. */
  private static final int MAX_GPUS = 1024;

  private UserChecks() {}

  /** Why a VMI must be refused, if it must. A lack of budget or capacity only makes it wait. */
  public static Optional<String> refuseVmi(List<Entry> entries, AdmissionView outlook) {
    Optional<String> refusal =
        entries.stream().flatMap(wanted -> refuse(wanted, outlook).stream()).findFirst();
    if (refusal.isPresent()) {
      return refusal;
    }
    for (Entry wanted : entries) {
      if (!requireNonNull(wanted.gpuClass()).hasPlugin()) {
        return Optional.of(
            "VMs need a device plugin, and class "
                + wanted.gpuClass().name()
                + " has only DRA devices");
      }
    }
    List<String> vgpus =
        entries.stream()
            .map(wanted -> requireNonNull(wanted.gpuClass()))
            .filter(ClassSpec::vgpu)
            .map(ClassSpec::name)
            .distinct()
            .toList();
    if (vgpus.size() > 1) {
      return Optional.of("it mixes the vGPU classes " + String.join(" and ", vgpus));
    }
    if (entries.stream().mapToLong(Entry::count).sum() > MAX_GPUS) {
      return Optional.of("it asks for more than the limit of " + MAX_GPUS + " GPUs");
    }
    return overMaxCount(entries)
        .or(
            () ->
                entries.stream()
                    .flatMap(wanted -> beyondEveryNode(wanted, entries, outlook).stream())
                    .findFirst());
  }

  /** What is wrong with one user having all these, if anything. */
  public static Optional<String> overMaxCount(List<Entry> entries) {
    return entries.stream()
        .map(Entry::gpuClass)
        .filter(Objects::nonNull)
        .flatMap(gpuClass -> gpuClass.overMaxCount(sum(entries, gpuClass)).stream())
        .findFirst();
  }

  private static Optional<String> refuse(Entry wanted, AdmissionView outlook) {
    ClassSpec gpuClass = wanted.gpuClass();
    if (wanted.entry() instanceof ClaimEntry.Named named) {
      String state = unusable(wanted);
      if (state != null) {
        return Optional.of("claim " + named.claim() + " " + state);
      }
    } else if (wanted.entry() instanceof ClaimEntry.Template template) {
      Blocker unusable = Quota.checkClass(template.className(), gpuClass);
      if (unusable != null) {
        return Optional.of(unusable.condition().message());
      }
      if (requireNonNull(gpuClass).vgpu() && !outlook.entitled()) {
        return Optional.of(
            "class "
                + gpuClass.name()
                + " is a vGPU class, to which this namespace's budgets do not entitle it");
      }
    }
    Set<String> permitted = outlook.permitted();
    String resource = requireNonNull(gpuClass).resource();
    return permitted == null || permitted.contains(resource)
        ? Optional.empty()
        : Optional.of(
            "%s, the resource of class %s, is not in KubeVirt's permittedHostDevices"
                .formatted(resource, gpuClass.name()));
  }

  private static @Nullable String unusable(Entry wanted) {
    ClaimFact claim = wanted.claim();
    Ref holder = wanted.holder();
    if (claim == null || claim.terminating()) {
      return claim == null ? "does not exist" : "is being deleted";
    }
    if (claim.template()) {
      return "was made from another VMI's template";
    }
    if (holder != null) {
      return "is attached to " + holder.phrase();
    }
    return wanted.gpuClass() == null
        ? "is of class " + claim.className() + ", which does not exist"
        : null;
  }

  private static Optional<String> beyondEveryNode(
      Entry wanted, List<Entry> entries, AdmissionView outlook) {
    ClassSpec gpuClass = requireNonNull(wanted.gpuClass());
    long largest = outlook.largestNode().getOrDefault(gpuClass.resource(), 0L);
    long sum = sum(entries, gpuClass);
    return wanted.entry() instanceof ClaimEntry.Template
            && gpuClass.maxCount().isEmpty()
            && sum > largest
        ? Optional.of(
            "%d GPUs of class %s are more than any node has, which is %d"
                .formatted(sum, gpuClass.name(), largest))
        : Optional.empty();
  }

  private static long sum(List<Entry> entries, ClassSpec gpuClass) {
    return entries.stream()
        .filter(wanted -> gpuClass.equals(wanted.gpuClass()))
        .mapToLong(Entry::count)
        .sum();
  }
}
