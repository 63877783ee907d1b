package dev.berth.kube.client;

import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.vertx.core.json.DecodeException;
import io.vertx.core.json.JsonObject;
import java.time.Duration;

/**
 * The API server's answer.
 *
 * @param code the HTTP status, or zero if no answer came; the body then says what went wrong
 * @param retryAfter how long the server asked to be left alone; zero if it did not
 */
public record Reply(int code, String body, Duration retryAfter) {
  private static final int MAX_MESSAGE = 400;
  private static final KubernetesSerialization SERIALIZATION = new KubernetesSerialization();

  public boolean ok() {
    return code / 100 == 2;
  }

  public boolean notFound() {
    return code == 404;
  }

  public boolean conflict() {
    return code == 409;
  }

  /** Whether the same call may work later. Unless the code is 429, it may also have worked now. */
  public boolean retriable() {
    return code == 0 || code == 429 || code >= 500;
  }

  /**
   * Whether a delete left the object gone. A conflict means that its name now belongs to another.
   */
  public boolean gone() {
    return ok() || notFound() || conflict();
  }

  public JsonObject json() {
    return new JsonObject(body);
  }

  public <T> T as(Class<T> type) {
    return SERIALIZATION.unmarshal(body, type);
  }

  /** This reply if it is a success, else an exception that says what was being done. */
  public Reply orFail(String doing) {
    if (!ok()) {
      throw failure(doing);
    }
    return this;
  }

  public ApiException failure(String doing) {
    return new ApiException("could not " + doing + ": " + message());
  }

  /** What went wrong, in the server's words. */
  public String message() {
    String message = body;
    try {
      message = code == 0 ? body : json().getString("message", body);
    } catch (DecodeException | ClassCastException notAStatus) {
      // A proxy in between may answer in plain text.
    }
    message = message.length() > MAX_MESSAGE ? message.substring(0, MAX_MESSAGE) + "..." : message;
    return code == 0 ? message : (message.strip() + " (" + code + ")").strip();
  }
}
