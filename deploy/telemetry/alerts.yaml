# docs/operate/monitoring.md has an entry under each alert's name.
groups:
  - name: carnet
    rules:
      - alert: CarnetServiceDown
        expr: (count(count by (carnet_service) (carnet_service_replicas)) or vector(0)) < 7
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "Only {{ $value }} of the 7 services report a ready replica."}
      - alert: CarnetErrors
        expr: >-
          sum(rate(http_server_request_duration_seconds_count{job=~"carnet/.+", http_response_status_code=~"5.."}[5m]))
          / sum(rate(http_server_request_duration_seconds_count{job=~"carnet/.+"}[5m])) > 0.02
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $value | humanizePercentage }} of requests fail."}
      - alert: CarnetSlow
        expr: >-
          histogram_quantile(0.95, sum by (le, rpc_method) (rate(carnet_operation_duration_seconds_bucket{
          span_kind="client", rpc_method=~"context.prepare|memory.search|journal.append"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "One {{ $labels.rpc_method }} in twenty takes over a second."}
      - alert: CarnetAppendsFailing
        expr: >-
          sum(rate(carnet_operation_duration_seconds_count{
          span_kind="client", rpc_method="journal.append", error_type=~"unavailable|internal"}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The journal is not storing events."}
      - alert: CarnetJournalBroken
        expr: max(carnet_journal_broken) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "A chain does not verify. Read-only tenants: {{ $value }}."}
      - alert: CarnetRelayBehind
        expr: max(carnet_relay_lag) > 1000
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} events have not been published."}
      - alert: CarnetFollowerBehind
        expr: >-
          max by (carnet_follower) (carnet_follower_lag) > 10000
          or max by (carnet_follower) (carnet_follower_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The subscription {{ $labels.carnet_follower }} is failing or far behind."}
      - alert: CarnetDegraded
        expr: sum by (carnet_code) (rate(carnet_degraded_total{carnet_code!="window_assumed"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Answers are degraded with {{ $labels.carnet_code }}."}
      - alert: CarnetDenials
        expr: >-
          sum(rate(carnet_journal_events_total{carnet_event="effect.denied.v1"}[10m]))
          / sum(rate(carnet_journal_events_total{carnet_event="effect.requested.v1"}[10m])) > 0.5
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of effects are denied."}
      - alert: CarnetApprovalsWaiting
        expr: max(carnet_approvals_waiting) > 10
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} approvals wait for a person."}
      - alert: CarnetResearchFailing
        expr: >-
          sum(increase(carnet_research_runs_total{carnet_status="failed"}[30m])) > 0
          or sum(carnet_research_runs_total{carnet_status="failed"} unless carnet_research_runs_total offset 30m) > 0
        labels: {severity: warning}
        annotations: {summary: "A research run failed in the last half hour."}
      - alert: CarnetDiskFull
        expr: max by (carnet_disk) (max_over_time(carnet_disk_full[5m])) > 0
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.carnet_disk }} disk is full, and writes are refused."}
      - alert: CarnetStorageQuota
        expr: max(carnet_storage_near_quota) > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Tenants that have used over 90% of their storage: {{ $value }}."}
