# Add this after config.yaml, with a second --config, and the Collector keeps what it has acknowledged through a crash.
#
#   COLLECTOR_DATA_DIR  a directory that outlives the Collector
extensions:
  file_storage:
    directory: ${env:COLLECTOR_DATA_DIR}
    create_directory: true

exporters:
  otlp_http/backend: &durable
    sending_queue:
      storage: file_storage
      # The batch processor holds what it has acknowledged in memory, so the batches are made behind the queue.
      batch: { flush_timeout: 200ms, sizer: items, min_size: 1024, max_size: 1024 }
    retry_on_failure:
      max_elapsed_time: 0
  otlp_http/vitals: *durable

service:
  extensions: [file_storage]
  pipelines:
    logs: { processors: [memory_limiter] }
    metrics: { processors: [memory_limiter] }
    traces: { processors: [memory_limiter] }
    logs/vitals: { processors: [memory_limiter, filter/claude_code] }
    metrics/vitals: { processors: [memory_limiter, filter/claude_code] }
