{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "claude-vitals.name" . }}-dashboard
  labels: {{- merge (dict) .Values.dashboard.labels (include "claude-vitals.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  claude-vitals.json: | {{- .Files.Get "files/dashboard.json" | replace "http://127.0.0.1:4318" (include "claude-vitals.pageUrl" .) | nindent 4 }}
{{- end }}
