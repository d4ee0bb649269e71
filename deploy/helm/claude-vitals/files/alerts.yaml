# Prometheus loads this file as it is, and the chart wraps it in a PrometheusRule. See docs/guides/alerts.md.
# `notify` says who hears of an alert. Only a named workload has `pager`.
groups:
  # One group, because each rule reads what the rules above it have just recorded.
  - name: claude-vitals-workloads
    rules:
      # A Job's pod pushes once and is gone, so an incident is open until any sender reports a later pass or acknowledgement.
      # No label of the sender's pod is kept, so a rollout is no new alert. Add any other label that you route by.
      - record: claude_code_health:incident:opened_at
        expr: |
          max by (
            workload, vitals_tenant, incident_id, state, reason, check, next_action, ran_in, session_id,
            team, owner, job, namespace, cluster
          ) (
            max_over_time(claude_code_health_workload_incident_seconds[7d])
          ) > on (workload, vitals_tenant) group_left ()
            max by (workload, vitals_tenant) (max_over_time(claude_code_health_workload_last_cleared_seconds[7d]))

      # One for each workload: its oldest, except that a chosen stop hides no failure.
      - record: claude_code_health:workload:incident
        expr: |
          bottomk by (workload, vitals_tenant) (1, claude_code_health:incident:opened_at{reason!~"cancelled|max_turns"})
          or on (workload, vitals_tenant) bottomk by (workload, vitals_tenant) (1, claude_code_health:incident:opened_at)

      # `for` is the time that a retry has to pass.
      - alert: ClaudeWorkloadFailed
        expr: claude_code_health:workload:incident{state="failed", reason!~"cancelled|max_turns|max_duration"}
        for: 5m
        labels: { severity: critical, notify: pager }
        annotations:
          summary: "{{ $labels.workload }} failed ({{ $labels.reason }}{{ with $labels.check }}: {{ . }}{{ end }})"
          description: &description '{{ with $labels.ran_in }}It ran in {{ . }}. {{ end }}{{ or $labels.next_action "See the runbook." }}'
          session_url: &session_url "http://127.0.0.1:4318/{{ with $labels.session_id }}#session={{ . }}{{ else }}history{{ end }}"
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadfailed

      - alert: ClaudeWorkloadStalled
        expr: |
          claude_code_health:workload:incident{state="stalled"}
          or claude_code_health:workload:incident{reason="max_duration"}
        labels: { severity: critical, notify: pager }
        annotations:
          summary: "{{ $labels.workload }} is stalled ({{ $labels.reason }}{{ with $labels.check }}: {{ . }}{{ end }})"
          description: *description
          session_url: *session_url
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadstalled

      - alert: ClaudeWorkloadOutcomeMissing
        expr: claude_code_health:workload:incident{state="outcome_missing", reason!="max_duration"}
        for: 5m
        labels: { severity: critical, notify: pager }
        annotations:
          summary: "{{ $labels.workload }} has no outcome ({{ $labels.reason }}{{ with $labels.check }}: {{ . }}{{ end }})"
          description: *description
          session_url: *session_url
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoutcomemissing

      - alert: ClaudeWorkloadStopped
        expr: claude_code_health:workload:incident{reason=~"cancelled|max_turns"}
        for: 5m
        labels: { severity: warning, notify: team }
        annotations:
          summary: "{{ $labels.workload }} was stopped ({{ $labels.reason }}{{ with $labels.check }}: {{ . }}{{ end }})"
          description: *description
          session_url: *session_url
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadstopped

      # A wait or a doubt is an incident only once it has outlasted the run's wait deadline, or the run.
      - alert: ClaudeWorkloadWaitOverdue
        expr: claude_code_health:workload:incident{state="waiting_human", reason!="max_duration"}
        labels: { severity: critical, notify: pager }
        annotations:
          summary: '{{ $labels.workload }} has waited for {{ or $labels.owner "a person" }} past its deadline'
          description: *description
          session_url: *session_url
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadwaitoverdue

      - alert: ClaudeWorkloadUncertain
        expr: claude_code_health:workload:incident{state="uncertain", reason!="max_duration"}
        for: 5m
        labels: { severity: critical, notify: pager }
        annotations:
          summary: "{{ $labels.workload }} cannot be judged ({{ $labels.reason }}{{ with $labels.check }}: {{ . }}{{ end }})"
          description: *description
          session_url: *session_url
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloaduncertain

      # For a schedule that is declared here, and not to a gateway. The rule carries the last pass forward, for 100 days.
      - record: claude_code_health:workload:completed_at
        expr: |
          max by (workload) (
            last_over_time(claude_code_health_workload_last_cleared_seconds[1h]) > 0
            or last_over_time(claude_code_health_workload_last_completed_seconds[1h])
            or last_over_time(claude_code_health:workload:completed_at[7d])
          ) > time() - 100 * 86400

      # When such a schedule was first declared: the start of the clock for a workload that has never passed.
      - record: claude_code_health:workload:expected_since
        expr: |
          (last_over_time(claude_code_health:workload:expected_since[7d])
            and on (workload) claude_code_health:workload:max_age_seconds)
          or max by (workload) (claude_code_health:workload:max_age_seconds) * 0 + time()

      # Runs that stop starting are news even while an earlier failure is open, since that page may be silenced.
      - alert: ClaudeWorkloadOverdue
        expr: |
          max by (workload, vitals_tenant, team, owner, job, namespace, cluster) (
            claude_code_health:workload:incident{state="missed"}
            or claude_code_health:workload:incident
              and on (workload, vitals_tenant) claude_code_health_workload_status{status="missed"} == 1
          )
          or on (workload) time() - (claude_code_health:workload:completed_at or claude_code_health:workload:expected_since)
            > max by (workload) (claude_code_health:workload:max_age_seconds)
        labels: { severity: critical, notify: pager }
        annotations:
          summary: "{{ $labels.workload }} has missed its schedule"
          description: Find out why its job did not start.
          runbook_url: http://127.0.0.1:4318/runbook#claudeworkloadoverdue

  # `pod` is dropped, because it changes whenever a gateway is rolled out.
  - name: claude-vitals-sessions
    rules:
      # Someone at their keyboard answers well within two minutes.
      - alert: ClaudeSessionWaiting
        expr: max without (pod) (claude_code_health_attention{state="waiting_human", owner!=""}) == 1
        for: 2m
        labels: { severity: notice, notify: owner }
        annotations:
          summary: "Session {{ $labels.session_id }} is waiting for {{ $labels.owner }} ({{ $labels.reason }})"
          session_url: "http://127.0.0.1:4318/#session={{ $labels.session_id }}"
          runbook_url: http://127.0.0.1:4318/runbook#claudesessionwaiting

      - alert: ClaudeWaitUnowned
        expr: max without (pod) (claude_code_health_flagged{flag="wait_unowned"}) > 0
        for: 10m
        labels: { severity: warning, notify: team }
        annotations:
          summary: "A session on {{ or $labels.instance $labels.service_instance_id }} is waiting for a person, and has no owner"
          runbook_url: http://127.0.0.1:4318/runbook#claudewaitunowned

      # Longer than the 5 minutes for which a pushed series outlives its sender.
      - alert: ClaudeSessionLooping
        expr: max without (pod) (claude_code_health_flagged{flag=~"looping|tool_failures"}) > 0
        for: 6m
        labels: { severity: warning, notify: owner }
        annotations:
          summary: 'A session of {{ or $labels.workload $labels.owner "no owner" }} on {{ or $labels.instance $labels.service_instance_id }} is going in circles ({{ $labels.flag }})'
          runbook_url: http://127.0.0.1:4318/runbook#claudesessionlooping

      # No `for`: the sidecar has already measured the rate over its own window.
      - alert: ClaudeSessionSpending
        expr: max without (pod) (claude_code_health_flagged{flag=~"burn_rate|over_budget"}) > 0
        labels: { severity: warning, notify: owner }
        annotations:
          summary: 'A session of {{ or $labels.workload $labels.owner "no owner" }} on {{ or $labels.instance $labels.service_instance_id }} is spending too much ({{ $labels.flag }})'
          runbook_url: http://127.0.0.1:4318/runbook#claudesessionspending

  - name: claude-vitals-fleet
    rules:
      # From the gauge, because a Job pushes its counters once, and increase() needs two samples.
      - record: claude_code_health:failed:recently
        expr: |
          group by (session_id, reason) (max_over_time(claude_code_health_attention{state="failed"}[15m]) == 1)

      - alert: ClaudeFleetAuthenticationFailing
        expr: |
          count(group by (session_id) (claude_code_health:failed:recently{
            reason=~"authentication_failed|oauth_org_not_allowed|cloud_credential_error|verification_required|billing_error|account_on_hold"
          })) >= 3
        labels: { severity: warning, notify: team }
        annotations:
          summary: >-
            {{ $value }} sessions were refused for their credentials or account in 15 minutes, among them
            {{ query `claude_code_health:failed:recently{reason=~"authentication_failed|oauth_org_not_allowed|cloud_credential_error|verification_required|billing_error|account_on_hold"}` | sortByLabel "session_id" | first | label "session_id" }}
          runbook_url: http://127.0.0.1:4318/runbook#claudefleetauthenticationfailing

      - alert: ClaudeFleetRateLimited
        expr: |
          count(group by (session_id) (claude_code_health:failed:recently{reason=~"rate_limit|overloaded"})) >= 3
        labels: { severity: warning, notify: team }
        annotations:
          summary: >-
            {{ $value }} sessions failed on a rate limit or overload in 15 minutes, among them
            {{ query `claude_code_health:failed:recently{reason=~"rate_limit|overloaded"}` | sortByLabel "session_id" | first | label "session_id" }}
          runbook_url: http://127.0.0.1:4318/runbook#claudefleetratelimited

  - name: claude-vitals-pipeline
    rules:
      # An overdue or unowned wait is a coverage gap too, but it has an alert of its own.
      - alert: ClaudeDeliveryBroken
        expr: |
          max without (pod) (
            claude_code_health_flagged{flag=~"delivery_failed_hidden|persistence_unverified|dashboard_stale|manifest_drift"}
            or (claude_code_health_flagged{flag="coverage_gap"}
              unless ignoring (flag) claude_code_health_flagged{flag=~"wait_overdue|wait_unowned"} > 0)
          ) > 0
        for: 10m
        labels: { severity: warning, notify: team }
        annotations:
          summary: 'Evidence from {{ or $labels.workload $labels.owner "a session" }} on {{ or $labels.instance $labels.service_instance_id }} is not getting through ({{ $labels.flag }})'
          runbook_url: http://127.0.0.1:4318/runbook#claudedeliverybroken

      # The second half counts a series that is new, since increase() misses its first value.
      - alert: ClaudeTokenRefused
        expr: |
          sum by (job, namespace, cause, token) (
            increase(claude_code_health_ingest_refused_total{cause=~"unauthorized|forbidden"}[15m]) > 0
            or (claude_code_health_ingest_refused_total{cause=~"unauthorized|forbidden"}
              unless last_over_time(claude_code_health_ingest_refused_total[1d] offset 15m))
          ) > 0
        labels: { severity: warning, notify: team }
        annotations:
          summary: "Requests with {{ with $labels.token }}the token {{ . }}{{ else }}a wrong token or none{{ end }} are refused ({{ $labels.cause }})"
          runbook_url: http://127.0.0.1:4318/runbook#claudetokenrefused

      - alert: ClaudeExportBacklog
        expr: claude_code_health_outbox_oldest_age_seconds > 300
        for: 10m
        labels: { severity: warning, notify: team }
        annotations:
          summary: "The {{ $labels.queue }} queue on {{ or $labels.pod $labels.instance $labels.service_instance_id }} is {{ $value | humanizeDuration }} behind"
          runbook_url: http://127.0.0.1:4318/runbook#claudeexportbacklog

      # The gauges and not `up`: this also holds for a gateway that pushes, and for replicas that have lost their database.
      # VictoriaMetrics gives a pushed series `service_name` in place of `job`.
      - alert: ClaudeGatewayAbsent
        expr: |
          claude_code_health:gateway:expected
          unless on (job) label_replace(claude_code_health_sessions{state="idle"}, "job", "$1", "service_name", "(.+)")
        for: 5m
        labels: { severity: warning, notify: team }
        annotations:
          summary: "No pod of the gateway {{ $labels.job }} is reporting, so its sessions cannot alert"
          runbook_url: http://127.0.0.1:4318/runbook#claudegatewayabsent
