package dev.berth.core.facts;

/** The part of one API object that decisions rest on. */
public sealed interface Fact
    permits BindFact,
        BudgetFact,
        BudgetsMissing,
        ResourceQuotaFact,
        LeaseFact,
        HistogramFact,
        ClaimFact,
        ClassFact,
        ClusterPolicyFact,
        GangFact,
        KubeVirtFact,
        NamespaceFact,
        NodeFact,
        OwnerFact,
        PodSeen,
        CrdInstalled,
        StorageClassFact,
        VmFact,
        VmiFact,
        VmisKnown,
        VolumeClaimFact,
        VolumeFact,
        ObservedPod,
        WorkloadFact {
  String uid();
}
