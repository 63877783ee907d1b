package dev.berth.core.facts;

/** The part of one API object that decisions rest on. */
public sealed interface Fact
    permits BindFact,
        BudgetFact,
        BudgetsMissing,
        QuotaFact,
        LeaseFact,
        MixFact,
        ClaimFact,
        ClassFact,
        ClusterPolicyFact,
        GangFact,
        KubeVirtFact,
        NamespaceFact,
        NodeFact,
        OwnerFact,
        PodSeen,
        Served,
        StorageClassFact,
        VmFact,
        VmiFact,
        VmisKnown,
        VolumeClaimFact,
        VolumeFact,
        Wish,
        WorkloadFact {
  String uid();
}
