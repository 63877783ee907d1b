package dev.berth.core.filter;

/** What one node has for one pod. */
public sealed interface FilterResult permits FilterFailure, Room {}
