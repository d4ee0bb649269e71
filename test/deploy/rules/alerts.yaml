# Each alert beside a look-alike that must stay quiet. A check with no exp_alerts expects none.
rule_files: [../../../deploy/helm/claude-vitals/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a workload's overdue wait pages, and a session's flag alone does not
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_flagged{instance="pod-1", flag="wait_overdue", attended="false", workload="nightly", owner="ops"}',
          values: "0x9 1x10",
        }
      - {
          series: 'claude_code_health_flagged{instance="laptop", flag="wait_overdue", attended="true", workload="nightly", owner="dev-1"}',
          values: "1x20",
        }
      - {
          series: 'claude_code_health_flagged{instance="pod-2", flag="wait_overdue", attended="false", owner="dev-1"}',
          values: "1x20",
        }
      - series: 'claude_code_health_workload_incident_seconds{workload="nightly", owner="ops", state="waiting_human", reason="permission", session_id="a1"}'
        values: "_x15 900x5"
      - series: 'claude_code_health_workload_last_cleared_seconds{workload="nightly"}'
        values: "0x20"
    alert_rule_test:
      - { eval_time: 14m, alertname: ClaudeWorkloadWaitOverdue }
      - eval_time: 15m
        alertname: ClaudeWorkloadWaitOverdue
        exp_alerts:
          - exp_labels:
              severity: critical
              notify: pager
              state: waiting_human
              reason: permission
              workload: nightly
              owner: ops
              session_id: a1
            exp_annotations:
              summary: "nightly has waited for ops past its deadline"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadwaitoverdue

  - name: a workload's uncertain incident pages, and an uncertain session alone does not
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_attention{instance="pod-1", workload="a", session_id="a1", state="uncertain", reason="monitor_gap"}',
          values: "1x40",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-2", workload="b", session_id="b1", state="uncertain", reason="monitor_gap"}',
          values: "1x28 0",
        }
      - {
          series: 'claude_code_health_attention{instance="laptop", owner="dev-1", session_id="c1", state="uncertain", reason="monitor_gap"}',
          values: "1x40",
        }
      - series: 'claude_code_health_workload_incident_seconds{workload="a", state="uncertain", reason="monitor_gap", session_id="a1"}'
        values: "_x30 1800x10"
      - series: 'claude_code_health_workload_last_cleared_seconds{workload="a"}'
        values: "0x40"
    alert_rule_test:
      - { eval_time: 34m, alertname: ClaudeWorkloadUncertain }
      - eval_time: 35m
        alertname: ClaudeWorkloadUncertain
        exp_alerts:
          - exp_labels:
              { severity: critical, notify: pager, workload: a, session_id: a1, state: uncertain, reason: monitor_gap }
            exp_annotations:
              summary: "a cannot be judged (monitor_gap)"
              description: See the runbook.
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloaduncertain

  - name: a workload is overdue once its last completion is older than its schedule allows, until it completes again
    interval: 1m
    input_series:
      - { series: 'claude_code_health:workload:max_age_seconds{workload="nightly"}', values: "93600x1800" }
      - {
          series: 'claude_code_health_workload_last_completed_seconds{instance="pod-1", workload="nightly"}',
          values: "_x60 3600",
        }
      - {
          series: 'claude_code_health_workload_last_completed_seconds{instance="pod-2", workload="nightly"}',
          values: "_x1740 104400",
        }
      - {
          series: 'claude_code_health_workload_last_completed_seconds{instance="pod-3", workload="on-demand"}',
          values: "_ 60",
        }
    alert_rule_test:
      - { eval_time: 27h, alertname: ClaudeWorkloadOverdue }
      - eval_time: 28h
        alertname: ClaudeWorkloadOverdue
        exp_alerts:
          - exp_labels: { severity: critical, notify: pager, workload: nightly }
            exp_annotations:
              summary: "nightly has missed its schedule"
              description: Find out why its job did not start.
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoverdue
      - { eval_time: 29h, alertname: ClaudeWorkloadOverdue }

  - name: a workload that has never sent anything is overdue, counted from when its schedule was declared
    interval: 1m
    input_series:
      - { series: 'claude_code_health:workload:max_age_seconds{workload="hourly"}', values: "_x120 5400x200" }
    alert_rule_test:
      - { eval_time: 210m, alertname: ClaudeWorkloadOverdue }
      - eval_time: 211m
        alertname: ClaudeWorkloadOverdue
        exp_alerts:
          - exp_labels: { severity: critical, notify: pager, workload: hourly }
            exp_annotations:
              summary: "hourly has missed its schedule"
              description: Find out why its job did not start.
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoverdue

  - name: a wait goes to its owner, unless it is answered at once
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_attention{owner="dev-1", attended="true", session_id="a1", state="waiting_human", reason="permission"}',
          values: "1x10",
        }
      - {
          series: 'claude_code_health_attention{owner="dev-2", attended="true", session_id="b1", state="waiting_human", reason="question"}',
          values: "1 1 0",
        }
    alert_rule_test:
      - { eval_time: 1m, alertname: ClaudeSessionWaiting }
      - eval_time: 3m
        alertname: ClaudeSessionWaiting
        exp_alerts:
          - exp_labels:
              {
                severity: notice,
                notify: owner,
                owner: dev-1,
                attended: "true",
                session_id: a1,
                state: waiting_human,
                reason: permission,
              }
            exp_annotations:
              summary: "Session a1 is waiting for dev-1 (permission)"
              session_url: "http://127.0.0.1:4318/#session=a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudesessionwaiting

  - name: a wait that nobody owns goes to the team, unless it is short
    interval: 1m
    input_series:
      - { series: 'claude_code_health_flagged{instance="pod-1", flag="wait_unowned"}', values: "1x20" }
      - { series: 'claude_code_health_flagged{instance="pod-2", flag="wait_unowned"}', values: "1x8 0" }
    alert_rule_test:
      - { eval_time: 8m, alertname: ClaudeWaitUnowned }
      - eval_time: 11m
        alertname: ClaudeWaitUnowned
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, instance: pod-1, flag: wait_unowned }
            exp_annotations:
              summary: "A session on pod-1 is waiting for a person, and has no owner"
              runbook_url: http://127.0.0.1:4318/runbook#claudewaitunowned

  - name: a lasting loop alerts, but not one that lingers from a Job's last push
    interval: 1m
    input_series:
      - { series: 'claude_code_health_flagged{instance="pod-1", flag="looping", workload="a"}', values: "1x20" }
      - { series: 'claude_code_health_flagged{instance="pod-2", flag="looping", workload="b"}', values: "1" }
    alert_rule_test:
      - { eval_time: 5m, alertname: ClaudeSessionLooping }
      - eval_time: 6m
        alertname: ClaudeSessionLooping
        exp_alerts:
          - exp_labels: { severity: warning, notify: owner, instance: pod-1, flag: looping, workload: a }
            exp_annotations:
              summary: "A session of a on pod-1 is going in circles (looping)"
              runbook_url: http://127.0.0.1:4318/runbook#claudesessionlooping

  - name: a high burn rate alerts, and a cold cache does not
    interval: 1m
    input_series:
      - { series: 'claude_code_health_flagged{instance="laptop", flag="burn_rate", owner="dev-1"}', values: "1 1 0" }
      - { series: 'claude_code_health_flagged{instance="laptop", flag="low_cache_hit", owner="dev-1"}', values: "1x5" }
    alert_rule_test:
      - eval_time: 1m
        alertname: ClaudeSessionSpending
        exp_alerts:
          - exp_labels: { severity: warning, notify: owner, instance: laptop, flag: burn_rate, owner: dev-1 }
            exp_annotations:
              summary: "A session of dev-1 on laptop is spending too much (burn_rate)"
              runbook_url: http://127.0.0.1:4318/runbook#claudesessionspending
      - { eval_time: 2m, alertname: ClaudeSessionSpending }

  - name: three Jobs refused in a quarter of an hour are a fleet's problem, but not two, one of them seen twice
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_attention{instance="pod-a1", session_id="a1", state="failed", reason="authentication_failed"}',
          values: "1",
        }
      - {
          series: 'claude_code_health_attention{instance="replica-2", session_id="a1", state="failed", reason="authentication_failed"}',
          values: "1",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-b1", session_id="b1", state="failed", reason="billing_error"}',
          values: "_x6 1",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-c1", session_id="c1", state="failed", reason="authentication_failed"}',
          values: "_x12 1",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-a0", session_id="a0", state="failed", reason="server_error"}',
          values: "1x12",
        }
    alert_rule_test:
      - { eval_time: 11m, alertname: ClaudeFleetAuthenticationFailing }
      - eval_time: 12m
        alertname: ClaudeFleetAuthenticationFailing
        exp_alerts:
          - exp_labels: { severity: warning, notify: team }
            exp_annotations:
              summary: "3 sessions were refused for their credentials or account in 15 minutes, among them a1"
              runbook_url: http://127.0.0.1:4318/runbook#claudefleetauthenticationfailing
      - { eval_time: 12m, alertname: ClaudeFleetRateLimited }

  - name: three rate limits alert when they are close together, and not when they are spread out
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_attention{instance="pod-a1", session_id="a1", state="failed", reason="rate_limit"}',
          values: "1 0",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-b1", session_id="b1", state="failed", reason="rate_limit"}',
          values: "_x20 1 0",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-c1", session_id="c1", state="failed", reason="overloaded"}',
          values: "_x21 1 0",
        }
      - {
          series: 'claude_code_health_attention{instance="pod-d1", session_id="d1", state="failed", reason="rate_limit"}',
          values: "_x30 1 0",
        }
    alert_rule_test:
      - { eval_time: 22m, alertname: ClaudeFleetRateLimited }
      - eval_time: 30m
        alertname: ClaudeFleetRateLimited
        exp_alerts:
          - exp_labels: { severity: warning, notify: team }
            exp_annotations:
              summary: "3 sessions failed on a rate limit or overload in 15 minutes, among them b1"
              runbook_url: http://127.0.0.1:4318/runbook#claudefleetratelimited

  - name: lost hooks are a broken delivery, and the gap that an overdue wait makes is not
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_flagged{instance="pod-1", flag="delivery_failed_hidden", workload="a"}',
          values: "1x20",
        }
      - { series: 'claude_code_health_flagged{instance="pod-2", flag="coverage_gap", workload="b"}', values: "1x20" }
      - { series: 'claude_code_health_flagged{instance="pod-2", flag="wait_overdue", workload="b"}', values: "1x20" }
    alert_rule_test:
      - { eval_time: 9m, alertname: ClaudeDeliveryBroken }
      - eval_time: 15m
        alertname: ClaudeDeliveryBroken
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, instance: pod-1, flag: delivery_failed_hidden, workload: a }
            exp_annotations:
              summary: "Evidence from a on pod-1 is not getting through (delivery_failed_hidden)"
              runbook_url: http://127.0.0.1:4318/runbook#claudedeliverybroken

  - name: a coverage gap with no wait behind it is a broken delivery
    interval: 1m
    input_series:
      - { series: 'claude_code_health_flagged{instance="g", flag="coverage_gap", owner="dev-1"}', values: "1x20" }
      - { series: 'claude_code_health_flagged{instance="g", flag="wait_overdue", owner="dev-2"}', values: "1x20" }
    alert_rule_test:
      - eval_time: 15m
        alertname: ClaudeDeliveryBroken
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, instance: g, flag: coverage_gap, owner: dev-1 }
            exp_annotations:
              summary: "Evidence from dev-1 on g is not getting through (coverage_gap)"
              runbook_url: http://127.0.0.1:4318/runbook#claudedeliverybroken

  - name: a refused token alerts, even for one request, and an old refusal or a bad body does not
    interval: 1m
    input_series:
      - {
          series: 'claude_code_health_ingest_refused_total{pod="a", cause="forbidden", token="docs-ci"}',
          values: "_x30 1x30",
        }
      - { series: 'claude_code_health_ingest_refused_total{pod="a", cause="unauthorized"}', values: "4x49 5+1x10" }
      - { series: 'claude_code_health_ingest_refused_total{pod="a", cause="bad_input"}', values: "0+1x60" }
    alert_rule_test:
      - { eval_time: 29m, alertname: ClaudeTokenRefused }
      - eval_time: 40m
        alertname: ClaudeTokenRefused
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, cause: forbidden, token: docs-ci }
            exp_annotations:
              summary: "Requests with the token docs-ci are refused (forbidden)"
              runbook_url: http://127.0.0.1:4318/runbook#claudetokenrefused
      - eval_time: 55m
        alertname: ClaudeTokenRefused
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, cause: unauthorized }
            exp_annotations:
              summary: "Requests with a wrong token or none are refused (unauthorized)"
              runbook_url: http://127.0.0.1:4318/runbook#claudetokenrefused

  - name: a queue that keeps ageing alerts, and one that drains after a short outage does not
    interval: 1m
    input_series:
      - { series: 'claude_code_health_outbox_oldest_age_seconds{pod="pod-1", queue="traces"}', values: "0+60x30" }
      - { series: 'claude_code_health_outbox_oldest_age_seconds{pod="pod-2", queue="traces"}', values: "0+60x12 0x18" }
    alert_rule_test:
      - { eval_time: 12m, alertname: ClaudeExportBacklog }
      - eval_time: 20m
        alertname: ClaudeExportBacklog
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, pod: pod-1, queue: traces }
            exp_annotations:
              summary: "The traces queue on pod-1 is 20m 0s behind"
              runbook_url: http://127.0.0.1:4318/runbook#claudeexportbacklog

  - name: a gateway's failover is no absence, and its silence is one even while sidecars report
    interval: 1m
    input_series:
      - { series: 'claude_code_health:gateway:expected{job="claude-vitals-gateway"}', values: "1x60" }
      - {
          series: 'claude_code_health_sessions{job="claude-vitals-gateway", pod="replica-1", state="idle"}',
          values: "0x9 stale",
        }
      - {
          series: 'claude_code_health_sessions{job="claude-vitals-gateway", pod="replica-2", state="idle"}',
          values: "_x12 0x17 stale",
        }
      - { series: 'claude_code_health:gateway:expected{job="pushed"}', values: "1x60" }
      - { series: 'claude_code_health_sessions{service_name="pushed", state="idle"}', values: "0x60" }
      - { series: 'claude_code_health_sessions{job="claude-vitals", pod="worker-1", state="idle"}', values: "0x60" }
    alert_rule_test:
      - { eval_time: 11m, alertname: ClaudeGatewayAbsent }
      - { eval_time: 20m, alertname: ClaudeGatewayAbsent }
      - eval_time: 36m
        alertname: ClaudeGatewayAbsent
        exp_alerts:
          - exp_labels: { severity: warning, notify: team, job: claude-vitals-gateway }
            exp_annotations:
              summary: "No pod of the gateway claude-vitals-gateway is reporting, so its sessions cannot alert"
              runbook_url: http://127.0.0.1:4318/runbook#claudegatewayabsent

  - name: a page names the check, the pod and the next action, and another team's pass does not end it
    interval: 1m
    input_series:
      - series: 'claude_code_health_workload_incident_seconds{workload="etl", vitals_tenant="team=data", incident_id="i1", state="outcome_missing", reason="check_failed", check="tests", ran_in="pod jobs/etl-1", next_action="Read the check."}'
        values: "60x10"
      - series: 'claude_code_health_workload_last_cleared_seconds{workload="etl", vitals_tenant="team=data"}'
        values: "0x10"
      - series: 'claude_code_health_workload_last_cleared_seconds{workload="etl", vitals_tenant="team=docs"}'
        values: "0 0 120x8"
    alert_rule_test:
      - eval_time: 8m
        alertname: ClaudeWorkloadOutcomeMissing
        exp_alerts:
          - exp_labels:
              severity: critical
              notify: pager
              workload: etl
              vitals_tenant: team=data
              incident_id: i1
              state: outcome_missing
              reason: check_failed
              check: tests
              ran_in: pod jobs/etl-1
              next_action: Read the check.
            exp_annotations:
              summary: "etl has no outcome (check_failed: tests)"
              description: It ran in pod jobs/etl-1. Read the check.
              session_url: "http://127.0.0.1:4318/history"
              runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoutcomemissing
