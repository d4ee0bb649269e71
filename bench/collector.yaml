# The sidecar's peer: it too acknowledges a batch once that is on disk, and exports it to the same backend.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:ADDRESS}

extensions:
  file_storage:
    directory: ${env:DATA_DIR}

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
    compression: none
    sending_queue:
      storage: file_storage
      block_on_overflow: true

service:
  telemetry:
    metrics: { level: none }
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [otlp]
      exporters: [otlp_http]
