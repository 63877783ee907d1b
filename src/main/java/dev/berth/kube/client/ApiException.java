package dev.berth.kube.client;

/** A call to the API server that did not work. The message is fit to show on an object. */
public final class ApiException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public ApiException(String message) {
    super(message, null, false, false);
  }
}
