package dev.berth.bus;

/** An event-bus address that answers each message. */
public record Question<Q, A>(String name) {}
