package dev.berth.core.model;

/** The controller of an object, in the same namespace. */
public record Owner(String apiVersion, String kind, String name, String uid) {}
