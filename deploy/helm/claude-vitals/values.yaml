# No image is published. Build the Dockerfile, push it where your cluster can pull it, and name it here.
image:
  repository: claude-vitals
  tag: "" # the chart's appVersion if empty
  digest: "" # sha256:…, which pins the image whatever its tag
  pullPolicy: IfNotPresent
  pullSecrets: []

# One Secret with the keys hash-key, token, outcome-token and read-token, and optionally otlp-headers.
# A sidecar reads only hash-key, outcome-token and the headers.
secret:
  name: claude-vitals
  # Give the keys here for the chart to create the Secret. Helm then keeps them in its release record too.
  # Leave it empty if you create the Secret yourself.
  values: {}

# Where to push metrics, traces and logs. Nothing is pushed if the endpoint is empty.
otlp:
  endpoint: ""
  protocol: http/protobuf
  # A signal with a backend of its own takes `endpoint`, which over HTTP includes the path, and optionally `protocol`.
  # Its credential is the Secret's key otlp-metrics-headers, otlp-traces-headers or otlp-logs-headers.
  metrics: {}
  traces: {}
  logs: {}

# Of the gateway's container and the sidecar. Set runAsUser and runAsGroup to null where the platform assigns them.
securityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
  seccompProfile: { type: RuntimeDefault }

gateway:
  enabled: true
  # More than one needs a database.
  replicas: 1
  # PostgreSQL: either a Secret of yours, or a URL for the chart to put in one.
  database:
    existingSecret: ""
    key: database-url
    url: ""
  # Holds SQLite when there is no database.
  persistence:
    size: 2Gi
    storageClass: ""
  # Made when there is more than one replica.
  disruptionBudget:
    maxUnavailable: 1
  service:
    type: ClusterIP
    annotations: {}
  # For port 4318: hooks, OTLP over HTTP, the API and the page.
  ingress:
    enabled: false
    className: ""
    annotations: {}
    hosts: []
    tlsSecret: ""
  # A Secret of type kubernetes.io/tls, unless something in front of the gateway ends TLS.
  tlsSecret: ""
  # Schedules by the workload's name, such as
  # nightly-update: { cron: "0 3 * * *", timezone: Etc/UTC, grace: 15m, max_duration: 1h }
  # If the jobs report with a team's token, add that token's labels, such as `tenant: { team: docs }`.
  workloads: {}
  # Named tokens (docs/guides/security.md). Each is read from a key of a Secret, which is secret.name unless you name another:
  # - { name: docs-ci, can: [ingest, outcome], labels: { team: docs }, secretKeyRef: { key: token-docs-ci } }
  tokens: []
  # Targets of notifications (docs/guides/notifications.md). The Secret's key holds PagerDuty's routing key, or else the URL.
  # A webhook that has a `url` here takes its token from the Secret. In secret.values, name the key notify-NAME.
  # - { format: slack, labels: { team: docs }, secretKeyRef: { key: notify-docs } }
  notify: []
  # Any of docs/reference/configuration.md, by its YAML name, such as `history: 90d`.
  settings:
    # The CIDRs of your ingress or load balancer. Without them, one proxy on a private address is believed.
    trusted_proxies: []
    sender_max_rate: 200
  env: []
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 1Gi }
  # The gateway never calls the Kubernetes API, so no token is mounted.
  serviceAccount:
    create: false
    name: "" # the gateway's own name if it is created, and otherwise the namespace's default
    annotations: {}
  podLabels: {}
  podAnnotations: {}
  podSecurityContext: { fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch }
  priorityClassName: ""
  # Such as a certificate authority for the database or the backend.
  extraVolumes: []
  extraVolumeMounts: []
  nodeSelector: {}
  tolerations: []
  affinity: {}

# For charts that include "claude-vitals.sidecar".
sidecar:
  # Creates the ConfigMap of Claude Code's managed settings.
  enabled: false
  # In a Job, metrics_detail is minimal unless you set it here.
  settings: {}
  env: []
  extraVolumes: []
  extraVolumeMounts: []
  # docs/guides/kubernetes.md has the readings behind these.
  resources:
    requests: { cpu: 50m, memory: 128Mi }
    limits: { memory: 384Mi }

# Where people open the gateway's status page. Notifications, alerts and the dashboard link there.
# If it is empty: the Ingress's first host, or else http://127.0.0.1:4318, for a port-forward.
statusPageUrl: ""

# These two need the Prometheus Operator. Its selectors usually want a label, such as `release`.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
prometheusRule:
  enabled: false
  labels: {}
  # A runbook of your own, in place of the one on the status page.
  runbookUrl: ""
  # By an alert's name: `enabled`, `for`, `labels` to add, and `threshold`, which is the number that ends its expression.
  #   ClaudeSessionWaiting: { enabled: false }
  #   ClaudeFleetRateLimited: { threshold: 10, for: 5m, labels: { severity: critical } }
  alerts: {}
  # For workloads that report to no gateway: the most hours that each may go without completing, such as `nightly-update: 26`.
  maxAgeHours: {}

# Limits who may reach the gateway. Each list holds NetworkPolicy peers.
networkPolicy:
  enabled: false
  ingestFrom:
    - podSelector: {}
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }
