package dev.berth.sandbox;

import java.time.Duration;
import java.util.Map;

/** What the kubelet does next about one pod. */
sealed interface Step {
  /** Writes annotations and status together, unless the pod has changed since it was seen. */
  record Report(Map<String, String> annotations, Map<String, Object> status) implements Step {}

  /** Completes a graceful deletion. */
  record Remove() implements Step {}

  /** Looks again after a while. */
  record Wait(Duration delay) implements Step {}

  /** Nothing, until something changes. */
  record Rest() implements Step {}
}
