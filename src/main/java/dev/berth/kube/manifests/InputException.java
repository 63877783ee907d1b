package dev.berth.kube.manifests;

/** Input that cannot be used. The message names the file and the line, and is fit to print. */
public final class InputException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public InputException(String message) {
    super(message, null, false, false);
  }
}
