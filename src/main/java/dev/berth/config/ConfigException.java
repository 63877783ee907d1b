package dev.berth.config;

/** Settings that cannot be used. The message names the key or file and is fit to print. */
public final class ConfigException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public ConfigException(String message) {
    super(message);
  }
}
