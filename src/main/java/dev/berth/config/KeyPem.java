package dev.berth.config;

/** A certificate and its private key, in PEM. */
public record KeyPem(String certificate, String key) {
  @Override
  public String toString() {
    return certificate;
  }
}
