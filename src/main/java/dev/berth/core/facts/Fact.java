package dev.berth.core.facts;

/** The part of one API object that decisions rest on. */
public sealed interface Fact
    permits NamespaceFact, NodeFact, PodSeen, StorageClassFact, VolumeClaimFact, VolumeFact {
  String uid();
}
