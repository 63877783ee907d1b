package dev.berth.core.planning;

/** What planning for a candidate came to. */
public sealed interface Result permits Plan, Blocked {}
