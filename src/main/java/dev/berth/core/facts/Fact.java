package dev.berth.core.facts;

/** The part of one API object that decisions rest on. */
public sealed interface Fact
    permits BudgetFact,
        ClaimFact,
        ClassFact,
        KubeVirtFact,
        NamespaceFact,
        NodeFact,
        PodSeen,
        StorageClassFact,
        VmFact,
        VmiFact,
        VmisKnown,
        VolumeClaimFact,
        VolumeFact,
        WorkloadFact {
  String uid();
}
