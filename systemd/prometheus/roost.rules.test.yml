# promtool test rules roost.rules.test.yml
rule_files:
  - roost.rules.yml

tests:
  - name: a node that sleeps for hours and wakes raises nothing at any time
    interval: 1m
    input_series:
      - { series: 'up{job="roost"}', values: 1x300 }
      - { series: roost_build_info, values: 1x300 }
      - { series: roost_ledger_writable, values: 1x300 }
      - { series: roost_rejected_records_total, values: 7x300 }
      - { series: 'roost_node_maintenance{node="w1.example.org"}', values: 0x300 }
      - { series: 'roost_node_clock_skew_seconds{node="w1.example.org"}', values: 0x9 90x199 0x90 }
      - { series: 'roost_node_state{node="w1.example.org",state="awake"}', values: 1x9 stale _x199 1x90 }
      - { series: 'roost_node_state{node="w1.example.org",state="asleep"}', values: _x10 1x189 stale }
      - { series: 'roost_node_state{node="w1.example.org",state="waking"}', values: _x200 1x9 stale }
      # Its exporter answers a little after its agent does.
      - { series: 'up{job="node",instance="w1:9100"}', values: 1x9 0x201 1x88 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[5h])
        eval_time: 5h
        exp_samples: []

  - name: a worker that is down pages, unless it is asleep or in maintenance
    interval: 1m
    input_series:
      - { series: roost_build_info, values: 1x30 }
      - { series: 'up{job="node",instance="w1.example.org:9100"}', values: 0x30 }
      - { series: 'up{job="node",instance="w10.example.org:9100"}', values: 0x30 }
      - { series: 'up{job="node",instance="w2.example.org:9100"}', values: 0x30 }
      - { series: 'roost_node_state{node="w1",state="asleep"}', values: 1x30 }
      - { series: 'roost_node_state{node="w10",state="unreachable"}', values: 1x30 }
      - { series: 'roost_node_state{node="w2",state="unreachable"}', values: 1x30 }
      - { series: 'roost_node_maintenance{node="w10"}', values: 0x30 }
      - { series: 'roost_node_maintenance{node="w2"}', values: 1x30 }
    alert_rule_test:
      - alertname: WorkerDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: page, job: node, instance: "w10.example.org:9100", host: w10 }
            exp_annotations:
              summary: w10.example.org:9100 is down, and Roost did not put it to sleep.
      - alertname: RoostNodeUnreachable
        eval_time: 10m
        exp_alerts: []
      - alertname: RoostNodeUnreachable
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, node: w10, state: unreachable }
            exp_annotations:
              summary: The agent on w10 is silent, and the node was not put to sleep.

  - name: when the collector dies it pages once, and its sleepers do not
    interval: 1m
    input_series:
      - { series: 'up{job="roost"}', values: 1x9 0x50 }
      - { series: roost_build_info, values: 1x9 stale }
      - { series: 'roost_node_state{node="w1",state="asleep"}', values: 1x9 stale }
      - { series: 'up{job="node",instance="w1:9100"}', values: 0x60 }
    promql_expr_test:
      - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[1h]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="RoostCollectorDown"}', value: 1 }

  - name: a budget warns of its pace until it is used up
    interval: 1m
    input_series:
      - { series: 'up{job="roost"}', values: 1x90 }
      - { series: 'roost_budget_used_ratio{holder="user",name="ann",measure="cost"}', values: 0.5x90 }
      - { series: 'roost_budget_projected_ratio{holder="user",name="ann",measure="cost"}', values: 1.5x90 }
      - { series: 'roost_budget_used_ratio{holder="user",name="bob",measure="cost"}', values: 1x90 }
      - { series: 'roost_budget_projected_ratio{holder="user",name="bob",measure="cost"}', values: 3x90 }
      - { series: 'roost_budget_used_ratio{holder="user",name="cy",measure="cost"}', values: 0.3x90 }
      - { series: 'roost_budget_projected_ratio{holder="user",name="cy",measure="cost"}', values: 0.9x90 }
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - { labels: '{alertname="RoostBudgetPace",name="ann"}', value: 1 }
          - { labels: '{alertname="RoostBudgetUsedUp",name="bob"}', value: 1 }

  - name: each fault raises its own alert
    interval: 1m
    input_series:
      - { series: roost_ledger_writable, values: 0x30 }
      - { series: 'roost_feed_stale{rate="tariff",service="entsoe"}', values: 1x30 }
      - { series: 'roost_feed_stale{rate="carbon",service="neso"}', values: 0x30 }
      - { series: roost_rejected_records_total, values: 0x9 3x20 }
      - { series: 'roost_node_state{node="w1",state="wake-failed"}', values: 1x30 }
      - { series: 'roost_node_state{node="w2",state="wake-failed"}', values: 1x30 }
      - { series: 'roost_node_maintenance{node="w2"}', values: 1x30 }
      - { series: 'roost_node_state{node="w3",state="awake"}', values: 1x30 }
      - { series: 'roost_node_clock_skew_seconds{node="w3"}', values: -45x30 }
      - { series: 'roost_limit_shortfall_watts{limit="1",mode="act"}', values: 800x30 }
    promql_expr_test:
      - expr: count by (alertname, node) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="RoostCollectorDown"}', value: 1 }
          - { labels: '{alertname="RoostFeedStale"}', value: 1 }
          - { labels: '{alertname="RoostLedgerNotWritable"}', value: 1 }
          - { labels: '{alertname="RoostRecordsRejected"}', value: 1 }
          - { labels: '{alertname="RoostWakeFailed",node="w1"}', value: 1 }
          - { labels: '{alertname="RoostClockSkew",node="w3"}', value: 1 }
          - { labels: '{alertname="RoostLimitNotMet"}', value: 1 }

  - name: a limit that is met, only observed, or missed for a moment raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="roost"}', values: 1x30 }
      - { series: 'roost_limit_shortfall_watts{limit="1",mode="act"}', values: 0x9 800x2 0x18 }
      - { series: 'roost_limit_shortfall_watts{limit="2",mode="observe"}', values: 800x30 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[30m])
        eval_time: 30m
        exp_samples: []
