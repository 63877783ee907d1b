package dev.berth.bus;

/** An event-bus address that answers each message. */
@SuppressWarnings("UnusedTypeParameter") // Bus checks senders and handlers against it.
public record Question<Q, A>(String name) {}
