package dev.berth.core.sharing;

/** The container that gets a pod's share, by its place in the pod's spec. */
public record FractionContainer(boolean init, int index) {}
