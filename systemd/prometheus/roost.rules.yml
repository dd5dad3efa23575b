# Alert rules for Roost, under which a sleeping node pages nobody.
# See docs/reference/monitoring.md.
# They take the collector's scrape job to be called "roost", and node_exporter's "node".
groups:
  - name: roost
    rules:
      # The hosts that are down on purpose. `host` is a node's name up to its first dot.
      - record: host:roost_node_excused:max
        expr: |
          max by (host) (label_replace(
            roost_node_state{state=~"asleep|waking"} or roost_node_maintenance == 1,
            "host", "$1", "node", "([^.]+).*"))

      # In place of a rule on `up == 0` for the pool's workers. With the collector away nobody can
      # say which are asleep, so RoostCollectorDown pages alone.
      - alert: WorkerDown
        expr: |
          label_replace(up{job="node"} == 0, "host", "$1", "instance", "([^.:]+).*")
          unless on (host) host:roost_node_excused:max
          and on () roost_build_info
        for: 5m
        labels:
          severity: page
        annotations:
          summary: "{{ $labels.instance }} is down, and Roost did not put it to sleep."

      - alert: RoostCollectorDown
        expr: up{job="roost"} == 0 or absent(up{job="roost"})
        for: 5m
        labels:
          severity: page
        annotations:
          summary: Roost's collector does not answer. Unless another does, no node is woken for jobs.

      - alert: RoostLedgerNotWritable
        expr: roost_ledger_writable == 0
        for: 5m
        labels:
          severity: page
        annotations:
          summary: Roost cannot write its ledger. The collector's /healthz says why.

      - alert: RoostWakeFailed
        expr: roost_node_state{state="wake-failed"} unless ignoring (state) roost_node_maintenance == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} did not wake. `roost why` says what was tried."

      - alert: RoostNodeUnreachable
        expr: roost_node_state{state="unreachable"} unless ignoring (state) roost_node_maintenance == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The agent on {{ $labels.node }} is silent, and the node was not put to sleep."

      - alert: RoostLimitNotMet
        expr: roost_limit_shortfall_watts{mode="act"} > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Limit {{ $labels.limit }} cannot be met, by {{ $value | humanize }} W. `roost limit list` says more."

      - alert: RoostClockSkew
        expr: abs(roost_node_clock_skew_seconds) > 30 and ignoring (state) roost_node_state{state="awake"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The clock of {{ $labels.node }} is out, so its energy is priced at the wrong time."

      - alert: RoostFeedStale
        expr: roost_feed_stale == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.rate }} feed from {{ $labels.service }} is stale. `roost doctor` says why."

      - alert: RoostBudgetUsedUp
        expr: max by (holder, name, measure) (roost_budget_used_ratio) >= 1
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.measure }} budget of {{ $labels.holder }} {{ $labels.name }} is used up."

      - alert: RoostBudgetPace
        expr: max by (holder, name, measure) (roost_budget_projected_ratio > 1 and roost_budget_used_ratio < 1)
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "At this pace, {{ $labels.holder }} {{ $labels.name }} will pass its {{ $labels.measure }} budget."

      - alert: RoostRecordsRejected
        expr: increase(roost_rejected_records_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: Roost passed over unsound records. `roost verify` names the nodes.
