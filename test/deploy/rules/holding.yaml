# Which page an incident gives, and for how many minutes. `_` is silence, and `stale` is what a scrape writes for a series that has gone.
rule_files: [../../../deploy/helm/claude-vitals/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a Job's one last push fires without a break until that workload next passes, whoever else reports
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-0", workload="nightly"}'
        values: "_ 60"
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-1", workload="nightly", state="failed", reason="server_error", session_id="a1"}'
        values: "_x10 600"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-1", workload="nightly"}'
        values: "_x10 0"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-2", workload="other"}'
        values: "0+60x200"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-3", workload="nightly"}'
        values: "_x115 6900"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 3h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadFailed", session_id="a1"}', value: 100 }
    alert_rule_test:
      - eval_time: 1h
        alertname: ClaudeWorkloadFailed
        exp_alerts:
          - exp_labels:
              {
                severity: critical,
                notify: pager,
                workload: nightly,
                session_id: a1,
                state: failed,
                reason: server_error,
              }
            exp_annotations:
              summary: "nightly failed (server_error)"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadfailed

  - name: a retry that passes within five minutes pages nobody, though the failed session is still in the gauges
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="nightly", state="failed", reason="server_error", session_id="a1"}'
        values: "_ 60x3"
      - series: 'claude_code_health_attention{pod="gateway", workload="nightly", state="failed", reason="server_error", session_id="a1"}'
        values: "_ 1x15 0"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="nightly"}'
        values: "0x4 300x60"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h

  - name: a second failure is the same incident
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-1", workload="nightly", state="outcome_missing", reason="check_failed", session_id="a1"}'
        values: "_ 60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-1", workload="nightly"}'
        values: "_ 0"
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-2", workload="nightly", state="failed", reason="server_error", session_id="a0"}'
        values: "_x20 1200"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-2", workload="nightly"}'
        values: "_x20 0"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadOutcomeMissing", session_id="a1"}', value: 55 }
    alert_rule_test:
      - eval_time: 1h
        alertname: ClaudeWorkloadOutcomeMissing
        exp_alerts:
          - exp_labels:
              {
                severity: critical,
                notify: pager,
                workload: nightly,
                session_id: a1,
                state: outcome_missing,
                reason: check_failed,
              }
            exp_annotations:
              summary: "nightly has no outcome (check_failed)"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoutcomemissing

  - name: a stall is one page through a rollout and its deadline, until it is acknowledged
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway-b", workload="nightly", state="stalled", reason="tool", session_id="a1"}'
        values: "_ 60x8 stale"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway-b", workload="nightly"}'
        values: "0x9 stale"
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway-a", workload="nightly", state="stalled", reason="tool", session_id="a1"}'
        values: "_x12 60x18 stale"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway-a", workload="nightly"}'
        values: "_x12 0x18 1860x30"
      - series: 'claude_code_health_attention{pod="gateway-a", workload="nightly", state="failed", reason="ended_mid_turn", session_id="a1"}'
        values: "_x20 1x10 0"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadStalled", session_id="a1"}', value: 30 }
    alert_rule_test:
      - eval_time: 11m
        alertname: ClaudeWorkloadStalled
        exp_alerts:
          - exp_labels:
              { severity: critical, notify: pager, workload: nightly, session_id: a1, state: stalled, reason: tool }
            exp_annotations:
              summary: "nightly is stalled (tool)"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadstalled

  - name: a run past its max_duration is stalled, whatever its state
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="nightly", state="working", reason="max_duration", session_id="a1"}'
        values: "_ 60x60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="nightly"}'
        values: "0x60"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadStalled", session_id="a1"}', value: 60 }

  - name: a wait and a doubt page under their own names
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="nightly", state="waiting_human", reason="permission", session_id="a1"}'
        values: "_ 60x60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="nightly"}'
        values: "0x60"
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="other", state="uncertain", reason="no_hooks", session_id="b1"}'
        values: "_ 60x60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="other"}'
        values: "0x60"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadWaitOverdue", session_id="a1"}', value: 60 }
          - { labels: '{alertname="ClaudeWorkloadUncertain", session_id="b1"}', value: 55 }

  - name: a chosen stop goes to the team, and gives way to a failure
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-1", workload="nightly", state="failed", reason="cancelled", session_id="a1"}'
        values: "_ 60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-1", workload="nightly"}'
        values: "_ 0"
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-2", workload="nightly", state="failed", reason="server_error", session_id="a2"}'
        values: "_x20 1200"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-2", workload="nightly"}'
        values: "_x20 0"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadStopped", session_id="a1"}', value: 14 }
          - { labels: '{alertname="ClaudeWorkloadFailed", session_id="a2"}', value: 36 }
    alert_rule_test:
      - eval_time: 10m
        alertname: ClaudeWorkloadStopped
        exp_alerts:
          - exp_labels:
              { severity: warning, notify: team, workload: nightly, session_id: a1, state: failed, reason: cancelled }
            exp_annotations:
              summary: "nightly was stopped (cancelled)"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadstopped

  - name: a missed schedule holds while the late run works, and an acknowledgement ends it too
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="nightly", state="missed", reason="missed"}'
        values: "_ 60x19 stale"
      - series: 'claude_code_health_workload_status{workload="nightly", status="missed"}'
        values: "0 1x9 0x50"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="nightly"}'
        values: "0x20 1260x40"
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="acknowledged", state="missed", reason="missed"}'
        values: "_ 60x4 stale"
      - series: 'claude_code_health_workload_status{workload="acknowledged", status="missed"}'
        values: "0 1x60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="acknowledged"}'
        values: "0x5 360x55"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadOverdue"}', value: 25 }

  - name: runs that stop starting page beside an earlier failure, whose page may be silenced
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="gateway", workload="nightly", state="failed", reason="server_error", session_id="a1"}'
        values: "_ 60x60"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="gateway", workload="nightly"}'
        values: "0x60"
      - series: 'claude_code_health_workload_status{workload="nightly", status="missed"}'
        values: "0x50 1x10"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="ClaudeWorkloadFailed", session_id="a1"}', value: 55 }
          - { labels: '{alertname="ClaudeWorkloadOverdue"}', value: 10 }

  - name: a session with no workload never pages
    interval: 1m
    input_series:
      - series: 'claude_code_health_attention{pod="laptop", state="failed", reason="server_error", session_id="a1"}'
        values: "1x60"
      - series: 'claude_code_health_attention{pod="laptop", state="stalled", reason="tool", session_id="a2"}'
        values: "1x60"
      - series: 'claude_code_health_attention{pod="laptop", state="outcome_missing", reason="no_result", session_id="a3"}'
        values: "1x60"
    promql_expr_test:
      - expr: sum by (alertname, session_id) (count_over_time(ALERTS{alertstate="firing"}[60d]))
        eval_time: 1h
