# Prometheus rules. docs/guides/operator/operations.md says what to do about each.
groups:
  - name: berth
    rules:
      - alert: BerthHasNoLeader
        expr: (sum(berth_leader) or vector(0)) < 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of Berth is deciding, so no GPU pod starts.
      - alert: BerthWatchDown
        expr: max by (resource) (berth_watch_down) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Berth cannot follow {{ $labels.resource }}, and decides nothing that rests on them.
      - alert: BerthBudgetsUnavailable
        expr: max(berth_waiters{reason="BudgetsUnavailable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Work waits because a budget, or the CRD of budgets, is missing or cannot be read.
      - alert: BerthReleaseAltered
        expr: max(berth_altered_pods) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Released pods lack Berth's labels or annotations, so a restart would not count them.
      - alert: BerthWritesFail
        expr: max(berth_waiters{reason=~"WriteFailed|Releasing"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server refuses or delays Berth's writes for some pods, claims or gangs.
      - alert: BerthApiErrors
        expr: sum(rate(berth_api_requests_total{code=~"none|429|5.."}[5m])) / sum(rate(berth_api_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than a tenth of Berth's calls fail or are throttled.
      - alert: BerthReservationsTimeOut
        expr: sum(increase(berth_reservation_timeouts_total[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Reservation pods report no GPU in time, so shares do not start.
      - alert: BerthGPUUnhealthy
        expr: max by (node) (berth_node_unhealthy_gpus) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.node }} has GPUs that its device plugin no longer offers.
      - alert: BerthClaimsLost
        expr: max by (class) (berth_gpu_class_lost_units) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Claims of class {{ $labels.class }} have lost their node and found no other.
      - alert: BerthAutoscalingFails
        expr: max(berth_autoscaling_failing_writes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Placeholders or node marks cannot be written, so nodes are not added or not kept.
      - alert: BerthScaleUpPaused
        expr: max(berth_waiters{reason="ScaleUpPaused"}) > 0
        for: 5m
        labels: {severity: info}
        annotations:
          summary: The autoscaler's nodes did not let a waiter start.
      - alert: BerthFallsBehind
        expr: max by (verticle) (berth_event_loop_lag_seconds) > 1 or max by (verticle) (berth_queue_depth) > 5000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The verticle {{ $labels.verticle }} does not keep up.
      - alert: BerthPreemptionsAbandoned
        expr: sum(increase(berth_preemptions_abandoned_total[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Preemptions are given up, so guarantees come back late and pods may be evicted for nothing.
      - alert: BerthGuaranteesOvercommitted
        expr: max(berth_overcommitted_budgets) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The guarantees add up to more than a pool or a limit allows.
      - alert: BerthAllowanceNearlySpent
        expr: max by (budget) (berth_budget_allowance_used_ratio) > 0.9
        labels: {severity: info}
        annotations:
          summary: The budget {{ $labels.budget }} has used over 90% of its GPU-hours for this period.
      - alert: BerthLongWait
        expr: max(berth_oldest_waiter_age_seconds) > 6 * 3600
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Something has waited for GPUs for more than six hours.
      - alert: BerthBudgetExceeded
        expr: max by (budget, key) (berth_budget_used_gpus - berth_budget_limit_gpus) > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: The budget {{ $labels.budget }} is over its limit for {{ $labels.key }}.
