# Spans of days, evaluated hourly so that they run quickly.
rule_files: [../../../deploy/helm/claude-vitals/files/alerts.yaml]
evaluation_interval: 1h
tests:
  - name: an alert with no sender and no completion is let go after seven days
    interval: 1h
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{pod="pod-1", workload="nightly", state="failed", reason="server_error", session_id="a1"}'
        values: "_ 3600"
      - series: 'claude_code_health_workload_last_cleared_seconds{pod="pod-1", workload="nightly"}'
        values: "_ 0"
    promql_expr_test:
      - { expr: "count(ALERTS)", eval_time: 7d, exp_samples: [{ value: 1 }] }
      - { expr: "count(ALERTS)", eval_time: 7d2h }

  - name: a monthly workload's one push is remembered for the whole month
    interval: 1h
    input_series:
      - { series: 'claude_code_health:workload:max_age_seconds{workload="monthly"}', values: "2764800x1100" }
      - {
          series: 'claude_code_health_workload_last_completed_seconds{instance="pod-1", workload="monthly"}',
          values: "_x240 864000",
        }
    promql_expr_test:
      - { expr: "count_over_time(ALERTS[42d])", eval_time: 42d }
      - { expr: 'count(ALERTS{alertname="ClaudeWorkloadOverdue"})', eval_time: 42d1h, exp_samples: [{ value: 1 }] }
