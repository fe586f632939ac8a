# For `promtool test rules`.
rule_files: [../infra/chart/alerts.yaml]
tests:
  - name: a calm cluster
    interval: 1m
    input_series:
      - { series: sluice_policies_not_enforced, values: 0+0x40 }
      - { series: sluice_oldest_gated_pod_age_seconds, values: 20+0x40 }
      - { series: 'sluice_passes_total{function="gates",outcome="failed"}', values: 0+0x10 1+0x30 }
      - { series: sluice_rules_lost_authentication, values: 0+0x40 }
      - { series: 'limited_calls{limitador_namespace="shop/a"}', values: 0+120x40 }
      - { series: 'authorized_calls{limitador_namespace="shop/a"}', values: 0+6000x40 }
      - { series: 'auth_server_authconfig_response_status{authconfig="a",status="UNAUTHENTICATED"}', values: 0+120x40 }
      - { series: 'auth_server_authconfig_response_status{authconfig="a",status="OK"}', values: 0+6000x40 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: [] }
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: [] }
  - name: everything wrong
    interval: 1m
    input_series:
      - { series: sluice_policies_not_enforced, values: 2+0x40 }
      - { series: sluice_rules_lost_authentication, values: 1+0x40 }
      - { series: sluice_releases_failed, values: 1+0x40 }
      - { series: sluice_metrics_failing, values: 1+0x40 }
      - { series: 'auth_server_authconfig_response_status{authconfig="a",status="UNAUTHENTICATED"}', values: 0+120x40 }
      - { series: sluice_oldest_gated_pod_age_seconds, values: 0+60x40 }
      - { series: 'sluice_passes_total{function="gates",outcome="failed"}', values: 0+1x40 }
      - { series: 'sluice_hot_keys_total{function="limitador"}', values: 0+12x40 }
      - { series: 'sluice_watch_restarts_total{kind="Pod"}', values: 0+12x40 }
      - { series: 'sluice_queue_lag_seconds_bucket{le="120"}', values: 0+1x40 }
      - { series: 'sluice_queue_lag_seconds_bucket{le="+Inf"}', values: 0+1x40 }
      - { series: 'sluice_admission_duration_seconds_bucket{le="10"}', values: 0+1x40 }
      - { series: 'sluice_admission_duration_seconds_bucket{le="+Inf"}', values: 0+1x40 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: [{ value: 11 }] }
  - name: a route whose every request is refused, and one whose half is
    interval: 1m
    input_series:
      - { series: 'limited_calls{limitador_namespace="shop/a"}', values: 0+120x70 }
      - { series: 'limited_calls{limitador_namespace="shop/b"}', values: 0+120x30 3600+0x40 }
      - { series: 'authorized_calls{limitador_namespace="shop/b"}', values: 0+120x70 }
    alert_rule_test:
      - alertname: SluiceManyRateLimited
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, limitador_namespace: shop/a }
            exp_annotations: { summary: "100% of the requests to shop/a get a 429." }
          - exp_labels: { severity: warning, limitador_namespace: shop/b }
            exp_annotations: { summary: "50% of the requests to shop/b get a 429." }
      - alertname: SluiceQuotaUsedUp
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: info, limitador_namespace: shop/a }
            exp_annotations: { summary: "A limit of shop/a has refused requests for an hour without a break." }
  - name: no pod answers
    interval: 1m
    input_series: []
    promql_expr_test:
      - {
          expr: 'count(ALERTS{alertstate="firing",alertname="SluiceDown"})',
          eval_time: 6m,
          exp_samples: [{ value: 1 }],
        }
