package dev.berth.testing;

import dev.berth.testing.FaultProxy.Call;
import java.util.function.Predicate;

/** Picks out Berth's calls, to fail or count them. */
public final class Calls {
  public static final Predicate<Call> RELEASE =
      of("PATCH", "")
          .and(call -> call.path().contains("/pods/") && call.body().contains("schedulingGates"));
  public static final Predicate<Call> MAP = of("POST", "/configmaps");
  public static final Predicate<Call> RESERVE = of("POST", "/pods");
  public static final Predicate<Call> DELETE =
      of("DELETE", "").and(call -> !call.path().contains("/gpuquotas/"));

  public static final Predicate<Call> LIST_PODS = of("GET", "/v1/pods").and(Call::isList);
  public static final Predicate<Call> TAKE_LEASE =
      call -> !call.method().equals("GET") && call.path().contains("/leases");

  private Calls() {}

  public static Predicate<Call> of(String method, String pathEnd) {
    return call -> call.method().equals(method) && call.path().endsWith(pathEnd);
  }
}
