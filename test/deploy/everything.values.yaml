# Every option of the chart switched on.
image:
  repository: registry.example.com/claude-vitals
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullSecrets: [{ name: registry }]
secret:
  values:
    {
      hash-key: test-hash-key,
      token: test-ingest-token,
      outcome-token: test-outcome-token,
      read-token: test-read-token,
      token-docs: test-docs-token,
      notify-slack: https://slack.example.com/test-slack-token,
      notify-pagerduty: test-pagerduty-token-0123456789a,
      otlp-traces-headers: x-key=test-traces-token,
    }
otlp:
  endpoint: http://otel-collector.monitoring.svc:4318
  traces: { endpoint: "http://tempo.monitoring.svc:4317", protocol: grpc }
securityContext: { runAsUser: 2000, runAsGroup: null }
gateway:
  replicas: 3
  database: { url: "postgres://vitals:test-password@database/vitals" }
  service: { type: LoadBalancer, annotations: { example.com/internal: "true" } }
  tlsSecret: gateway-tls
  settings:
    trusted_proxies: [10.0.0.0/8, 192.168.0.0/16]
    max_sessions: 1000000
    stall_after: 20m
    budget_enforce: false
    history: 90d
  env: [{ name: OTEL_METRIC_EXPORT_INTERVAL, value: "30000" }]
  ingress: { enabled: true, className: internal, hosts: [vitals.example.com], tlsSecret: ingress-tls }
  workloads:
    nightly-docs: { cron: "*/30 4 * * *", timezone: Europe/Berlin, grace: 15m, max_duration: 1h }
  tokens:
    - { name: docs, can: [ingest, outcome], labels: { team: docs }, secretKeyRef: { key: token-docs } }
  notify:
    - { format: slack, labels: { team: docs }, secretKeyRef: { key: notify-slack } }
    - { format: pagerduty, secretKeyRef: { key: notify-pagerduty } }
    - { format: webhook, url: "https://hooks.example.com/vitals" }
  serviceAccount: { create: true, annotations: { example.com/role: vitals } }
  podLabels: { cost-centre: "42", app.kubernetes.io/component: other }
  podSecurityContext: { fsGroup: 2000 }
  priorityClassName: monitoring
  extraVolumes: [{ name: authority, configMap: { name: authority } }]
  extraVolumeMounts: [{ name: authority, mountPath: /etc/authority, readOnly: true }]
  podAnnotations: { example.com/note: text }
  nodeSelector: { kubernetes.io/os: linux }
  tolerations: [{ key: dedicated, operator: Exists }]
sidecar: { enabled: true }
podMonitor: { enabled: true, labels: { release: monitoring } }
prometheusRule:
  enabled: true
  runbookUrl: https://docs.example.com/runbook
  maxAgeHours: { nightly-update: 26, issue-triage: 1.5 }
networkPolicy: { enabled: true }
dashboard: { enabled: true }
