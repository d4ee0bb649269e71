{{- if .Values.sidecar.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "claude-vitals.name" . }}-managed-settings
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
data:
  managed-settings.json: | {{- .Files.Get "files/managed-settings.json" | nindent 4 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "claude-vitals.name" . }}-telemetry
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
data:
  CLAUDE_CODE_ENABLE_TELEMETRY: "1"
  OTEL_LOGS_EXPORTER: "otlp"
  OTEL_METRICS_EXPORTER: "otlp"
  OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf"
  OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:4318"
  OTEL_LOGS_EXPORT_INTERVAL: "1000"
  OTEL_METRICS_INCLUDE_SESSION_ID: "true"
  OTEL_METRICS_INCLUDE_ENTRYPOINT: "true"
{{- end }}
