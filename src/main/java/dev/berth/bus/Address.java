package dev.berth.bus;

/** An event-bus address that takes messages of one type and sends no reply. */
public record Address<M>(String name) {}
