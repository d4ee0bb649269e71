# Gives Claude Code's log records the key that joins them to their verdicts. See docs/reference/logs.md.
#
#   otelcol --config config.yaml --config join-key.yaml
processors:
  transform/join_key:
    error_mode: ignore
    log_statements:
      # The sidecar's own records have a hashed id, and bring their key.
      - set(log.attributes["session.id.sha256"], SHA256(log.attributes["session.id"]))
        where log.attributes["session.id"] != nil and not IsMatch(log.attributes["session.id"], "^[0-9a-f]{32}$$")

service:
  pipelines:
    logs:
      processors: [memory_limiter, transform/join_key, batch]
