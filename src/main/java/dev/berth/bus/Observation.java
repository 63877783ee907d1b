package dev.berth.bus;

/** What Berth would have done about one object, had it not been only observing. */
public record Observation(String verdict, String subject, String detail) {}
