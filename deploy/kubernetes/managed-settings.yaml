# Connects every Claude Code in the pod to the sidecar. The JSON is what this prints:
# claude-vitals init --managed --claude-version 2.1.358
apiVersion: v1
kind: ConfigMap
metadata:
  name: claude-managed-settings
data:
  managed-settings.json: |
    {
      "env": {
        "CLAUDE_CODE_ENABLE_TELEMETRY": "1",
        "OTEL_LOGS_EXPORTER": "otlp",
        "OTEL_METRICS_EXPORTER": "otlp",
        "OTEL_EXPORTER_OTLP_PROTOCOL": "http/protobuf",
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318",
        "OTEL_LOGS_EXPORT_INTERVAL": "1000",
        "OTEL_METRICS_INCLUDE_SESSION_ID": "true",
        "OTEL_METRICS_INCLUDE_ENTRYPOINT": "true"
      },
      "hooks": {
        "SessionStart": [{"hooks":[{"type":"command","command":"if command -v curl >/dev/null; then curl -qsf -m 2 --noproxy '*' -H Content-Type:application/json --data-binary @- http://127.0.0.1:4318/v1/hooks; else node -e 'fetch(process.argv[1],{method:`POST`,headers:{[`content-type`]:`application/json`},body:fs.readFileSync(0),signal:AbortSignal.timeout(2000)}).then(async r=>r.ok&&console.log(await r.text()))' http://127.0.0.1:4318/v1/hooks; fi >/dev/null 2>&1 || true # claude-vitals","timeout":5}]}],
        "SessionEnd": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "UserPromptSubmit": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PreToolUse": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PostToolUse": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PostToolUseFailure": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PostToolBatch": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PermissionRequest": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PermissionDenied": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "Notification": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "Elicitation": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "ElicitationResult": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "Stop": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "StopFailure": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "Interrupt": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "SubagentStart": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "SubagentStop": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "TeammateIdle": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PreCompact": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}],
        "PostCompact": [{"hooks":[{"type":"http","url":"http://127.0.0.1:4318/v1/hooks","timeout":3,"headers":{"Vitals-Manifest":"2"}}]}]
      }
    }
