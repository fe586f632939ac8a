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
