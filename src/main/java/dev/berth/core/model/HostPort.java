package dev.berth.core.model;

/** A port that a pod opens on its node. */
public record HostPort(String address, String protocol, int port) {
  public static final String ANY_ADDRESS = "0.0.0.0";

  public boolean clashesWith(HostPort other) {
    return port == other.port
        && protocol.equals(other.protocol)
        && (address.equals(other.address)
            || address.equals(ANY_ADDRESS)
            || other.address.equals(ANY_ADDRESS));
  }
}
