{{- if .Values.podMonitor.enabled }}
{{- $labels := merge (dict) .Values.podMonitor.labels (include "claude-vitals.labels" . | fromYaml) }}
{{- if .Values.gateway.enabled }}
{{- $name := include "claude-vitals.gatewayName" . }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "claude-vitals.gatewaySelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: vitals-ops
      interval: {{ .Values.podMonitor.interval }}
      authorization: { credentials: { name: {{ .Values.secret.name | quote }}, key: read-token } }
      {{- /* To the alerts the replicas are one sender, which outlives any of them. `pod` keeps their counters apart. */}}
      relabelings:
        - { action: replace, targetLabel: job, replacement: {{ $name }} }
        - { action: replace, targetLabel: instance, replacement: {{ printf "%s.%s" .Release.Namespace $name | quote }} }
{{- end }}
{{- if .Values.sidecar.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "claude-vitals.name" . }}-sidecars
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels: { claude-vitals/scrape: "true" }
  podMetricsEndpoints:
    - port: vitals-ops
      interval: {{ .Values.podMonitor.interval }}
      {{- /* The default instance is the pod's address, which a later pod may be given. */}}
      relabelings:
        - { action: replace, targetLabel: job, replacement: claude-vitals }
        - { action: replace, targetLabel: instance, sourceLabels: [namespace, pod], separator: "." }
{{- end }}
{{- end }}
