package dev.berth.bus;

/** An event-bus address that takes messages of one type and sends no reply. */
@SuppressWarnings("UnusedTypeParameter") // Bus checks senders and handlers against it.
public record Address<M>(String name) {}
