job: true
claude-vitals:
  gateway: { enabled: false }
  sidecar:
    enabled: true
    extraVolumes: [{ name: authority, configMap: { name: authority } }]
    extraVolumeMounts: [{ name: authority, mountPath: /etc/authority, readOnly: true }]
  otlp: { endpoint: "http://otel-collector.monitoring.svc:4318" }
