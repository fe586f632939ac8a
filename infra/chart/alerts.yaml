# docs/guides/operations.md says what to do about each alert.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: absent(sluice_policies_not_enforced)
        for: 5m
        labels: { severity: critical }
        annotations: { summary: "No Sluice pod answers. Limits stay as they are, and gated workloads cannot create pods." }
      - alert: SluicePassesFailing
        expr: sum by (cluster, function) (increase(sluice_passes_total{outcome="failed"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Reconciles of {{ $labels.function }} keep failing." }
      - alert: SluicePolicyNotEnforced
        expr: max by (cluster) (sluice_policies_not_enforced) > 0
        for: 20m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} policies are not enforced." }
      - alert: SluicePodHeld
        expr: max by (cluster) (sluice_oldest_gated_pod_age_seconds) > 1800
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "A pod has been gated for {{ $value | humanizeDuration }}." }
      - alert: SluiceQueueSlow
        expr: histogram_quantile(0.9, sum by (cluster, le) (rate(sluice_queue_lag_seconds_bucket[10m]))) > 30
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Changes wait {{ $value | humanizeDuration }} to be reconciled." }
      - alert: SluiceHotKey
        expr: sum by (function) (increase(sluice_hot_keys_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "An object that wakes {{ $labels.function }} is in a hot loop, and is throttled." }
      - alert: SluiceWatchesRestarting
        expr: sum by (kind) (increase(sluice_watch_restarts_total[10m])) > 10
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "The watch of {{ $labels.kind }} keeps being lost." }
      - alert: SluiceAdmissionSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(sluice_admission_duration_seconds_bucket[10m]))) > 2.5
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The pod webhook takes {{ $value | humanizeDuration }} to answer." }
      - alert: SluiceAuthenticationLost
        expr: max by (cluster) (sluice_rules_lost_authentication) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $value }} rules have lost their authentication within the last day." }
      - alert: SluiceReleaseFailed
        expr: max by (cluster) (sluice_releases_failed) > 0
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} releases have failed after their pods started." }
      - alert: SluiceMetricFailing
        expr: max by (cluster) (sluice_metrics_failing) > 0
        for: 20m
        labels: { severity: warning }
        annotations: { summary: "{{ $value }} KeptnMetrics cannot be fetched, so their evaluations fail." }
  # These read the metrics of Limitador and Authorino.
  - name: sluice-traffic
    rules:
      - alert: SluiceManyRateLimited
        expr: >-
          sum by (limitador_namespace) (rate(limited_calls[5m]))
          / sum by (limitador_namespace) (rate(limited_calls[5m]) or label_replace(rate(authorized_calls[5m]), "passed", "true", "", ""))
          > 0.2 and sum by (limitador_namespace) (rate(limited_calls[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.limitador_namespace }} get a 429." }
      - alert: SluiceQuotaUsedUp
        expr: sum by (limitador_namespace, limit_name) (rate(limited_calls[5m])) > 0
        for: 1h
        labels: { severity: info }
        annotations: { summary: "A limit of {{ $labels.limitador_namespace }} has refused requests for an hour without a break." }
      - alert: SluiceManyUnauthenticated
        expr: >-
          sum by (authconfig) (rate(auth_server_authconfig_response_status{status="UNAUTHENTICATED"}[5m]))
          / sum by (authconfig) (rate(auth_server_authconfig_response_status[5m]))
          > 0.5 and sum by (authconfig) (rate(auth_server_authconfig_response_status{status="UNAUTHENTICATED"}[5m])) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $value | humanizePercentage }} of the requests under AuthConfig {{ $labels.authconfig }} get a 401." }
