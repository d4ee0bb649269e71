# An OpenTelemetry Collector (0.146 or later) that keeps sending everything to your backend,
# and sends Claude Vitals a copy of Claude Code's logs and metrics. See docs/guides/forwarding.md.
#
#   BACKEND_URL   your backend's OTLP/HTTP endpoint
#   VITALS_URL    the sidecar or gateway, such as http://claude-vitals:4318
#   VITALS_TOKEN  one of its ingest tokens, if it has any
#
# Where Claude Code sends to this Collector, leave VITALS_FORWARD unset: the backend has its telemetry already.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:4317
      http:
        endpoint: ${env:COLLECTOR_HOST:-127.0.0.1}:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 512
  # The conditions say what is dropped: other services, the sidecar among them, and what the sidecar has forwarded,
  # whose session ids are hashes. So the sidecar may export to this Collector, and nothing comes back to it.
  filter/claude_code:
    error_mode: ignore
    log_conditions:
      # OTEL_SERVICE_NAME can rename the service, but not the scope.
      - &other_service >-
        resource.attributes["service.name"] != "claude-code" and
        resource.attributes["service.name"] != "claude-code-desktop" and
        not IsMatch(scope.name, "^com[.]anthropic[.]claude_code")
      - IsMatch(log.attributes["session.id"], "^[0-9a-f]{32}$$")
    metric_conditions:
      - *other_service
      - IsMatch(datapoint.attributes["session.id"], "^[0-9a-f]{32}$$")
  batch:
    timeout: 200ms
    send_batch_size: 1024
    send_batch_max_size: 1024

exporters:
  otlp_http/backend:
    endpoint: ${env:BACKEND_URL}
  otlp_http/vitals:
    endpoint: ${env:VITALS_URL}
    headers:
      Authorization: Bearer ${env:VITALS_TOKEN:-none}
    sending_queue:
      # One at a time, so that a session's records arrive in the order in which they were sent.
      num_consumers: 1

service:
  pipelines:
    logs:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/backend]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/backend]
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlp_http/backend]
    logs/vitals:
      receivers: [otlp]
      processors: [memory_limiter, filter/claude_code, batch]
      exporters: [otlp_http/vitals]
    metrics/vitals:
      receivers: [otlp]
      processors: [memory_limiter, filter/claude_code, batch]
      exporters: [otlp_http/vitals]
