# For `promtool test rules`.
rule_files: [../infra/chart/alerts.yaml]
tests:
  - name: a calm cluster
    interval: 1m
    input_series:
      - { series: sluice_policies_not_enforced, values: 0+0x40 }
      - { series: sluice_oldest_gated_pod_age_seconds, values: 20+0x40 }
      - { series: 'sluice_passes_total{function="gates",outcome="failed"}', values: 0+0x10 1+0x30 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: [] }
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: [] }
  - name: everything wrong
    interval: 1m
    input_series:
      - { series: sluice_policies_not_enforced, values: 2+0x40 }
      - { series: sluice_oldest_gated_pod_age_seconds, values: 0+60x40 }
      - { series: 'sluice_passes_total{function="gates",outcome="failed"}', values: 0+1x40 }
      - { series: 'sluice_hot_keys_total{function="limitador"}', values: 0+12x40 }
      - { series: 'sluice_watch_restarts_total{kind="Pod"}', values: 0+12x40 }
      - { series: 'sluice_queue_lag_seconds_bucket{le="120"}', values: 0+1x40 }
      - { series: 'sluice_queue_lag_seconds_bucket{le="+Inf"}', values: 0+1x40 }
      - { series: 'sluice_admission_duration_seconds_bucket{le="10"}', values: 0+1x40 }
      - { series: 'sluice_admission_duration_seconds_bucket{le="+Inf"}', values: 0+1x40 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: [{ value: 7 }] }
  - name: no pod answers
    interval: 1m
    input_series: []
    promql_expr_test:
      - {
          expr: 'count(ALERTS{alertstate="firing",alertname="SluiceDown"})',
          eval_time: 6m,
          exp_samples: [{ value: 1 }],
        }
