# What ought to be running. Something that never starts sends nothing, so only you can say that it is missing.
# Edit this file and load it beside alerts.yaml. The chart writes the same rules from its values.
groups:
  - name: claude-vitals-expectations
    rules:
      # One for each schedule that no gateway knows: its period, plus its longest run, plus some slack.
      - record: claude_code_health:workload:max_age_seconds
        expr: vector(26 * 3600)
        labels: { workload: nightly-update }

      # Delete this if you run no gateway. `job` is the one on the gateway's own series.
      - record: claude_code_health:gateway:expected
        expr: vector(1)
        labels: { job: claude-vitals-gateway }
