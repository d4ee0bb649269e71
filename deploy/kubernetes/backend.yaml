# Where every sidecar pushes. docs/guides/backends.md has settings for other back ends.
apiVersion: v1
kind: ConfigMap
metadata:
  name: claude-vitals-backend
data:
  OTEL_EXPORTER_OTLP_ENDPOINT: http://otel-collector.monitoring.svc:4318
