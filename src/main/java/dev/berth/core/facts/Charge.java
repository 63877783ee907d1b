package dev.berth.core.facts;

/** What something counts against its tenant, in thousandths of a GPU. */
public record Charge(String resource, long milli) {}
