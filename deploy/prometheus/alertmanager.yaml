# Routing for alerts.yaml. Replace the three URLs, or name `pagerduty` or `slack` as a route's receiver.
templates: [claude-vitals.tmpl]

route:
  receiver: team
  group_by: [alertname]
  group_wait: 30s
  repeat_interval: 12h
  routes:
    - receiver: pager
      matchers: ['notify="pager"']
      group_by: [alertname, workload, vitals_tenant]
      repeat_interval: 4h

    # A notification never mixes owners, so the receiver can address it by `groupLabels.owner`.
    # An alert with no owner goes to the team.
    - receiver: owner
      matchers: ['notify="owner"', 'owner!=""']
      group_by: [alertname, owner]

receivers:
  - name: pager
    webhook_configs: [{ url: "https://hooks.example.com/pager" }]
  - name: owner
    webhook_configs: [{ url: "https://hooks.example.com/owner" }]
  - name: team
    webhook_configs: [{ url: "https://hooks.example.com/team" }]

  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/pagerduty-routing-key
        description: '{{ template "claude-vitals.summary" . }}'
        severity: '{{ if eq .CommonLabels.severity "critical" }}critical{{ else }}warning{{ end }}'
        component: "{{ .CommonLabels.workload }}"
        group: "{{ .CommonLabels.team }}"
        class: "{{ .CommonLabels.reason }}"
        details: { next_action: "{{ .CommonAnnotations.description }}" }
        links:
          - { text: Timeline, href: "{{ or .CommonAnnotations.session_url .CommonAnnotations.runbook_url }}" }
          - { text: Runbook, href: "{{ .CommonAnnotations.runbook_url }}" }

  - name: slack
    slack_configs:
      - api_url_file: /etc/alertmanager/secrets/slack-url
        send_resolved: true
        title: '{{ template "claude-vitals.slack.title" . }}'
        fallback: '{{ template "claude-vitals.slack.title" . }}'
        title_link: "{{ or .CommonAnnotations.session_url .CommonAnnotations.runbook_url }}"
        text: '{{ template "claude-vitals.slack.text" . }}'
        # No field that holds a label is read as markup.
        mrkdwn_in: [pretext]
