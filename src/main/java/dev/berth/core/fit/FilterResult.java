package dev.berth.core.fit;

/** What one node has for one pod. */
public sealed interface FilterResult permits FilterFailure, Room {}
