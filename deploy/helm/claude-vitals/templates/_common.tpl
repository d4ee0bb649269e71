{{/* Short enough for a suffix to fit in 63 characters. */}}
{{- define "claude-vitals.name" -}}
{{- ternary .Release.Name (printf "%s-claude-vitals" .Release.Name) (contains "claude-vitals" .Release.Name) | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{- define "claude-vitals.labels" -}}
app.kubernetes.io/name: claude-vitals
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Also the `job` label of the gateway's series, whether they are scraped or pushed. */}}
{{- define "claude-vitals.gatewayName" -}}
{{ include "claude-vitals.name" . }}-gateway
{{- end }}

{{- define "claude-vitals.gatewaySelector" -}}
app.kubernetes.io/name: claude-vitals
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: gateway
{{- end }}

{{/* What the gateway's container and the sidecar share. */}}
{{- define "claude-vitals.container" -}}
{{- $image := .Values.image -}}
image: {{ list (printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion)) $image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
startupProbe:
  httpGet: { path: /readyz, port: vitals-ops }
  periodSeconds: 1
  failureThreshold: 60
livenessProbe:
  httpGet: { path: /healthz, port: vitals-ops }
  timeoutSeconds: 5
securityContext: {{ toJson .Values.securityContext }}
{{- end }}

{{/* Takes (list VARIABLE SECRET KEY). */}}
{{- define "claude-vitals.fromSecret" -}}
- name: {{ index . 0 }}
  valueFrom: { secretKeyRef: { name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }} } }
{{- end }}

{{/* Takes a map of settings. A number goes through toJson, because toString writes a million as 1e+06. */}}
{{- define "claude-vitals.settings" -}}
{{- range $name, $value := . }}
- name: VITALS_{{ upper $name }}
  {{- if kindIs "slice" $value }}
  value: {{ join "," $value | quote }}
  {{- else if kindIs "string" $value }}
  value: {{ quote $value }}
  {{- else }}
  value: {{ toJson $value | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* Takes (dict "vitals" CONTEXT "scraped" BOOL). What is scraped pushes no metrics, or each would count twice. */}}
{{- define "claude-vitals.sharedEnv" -}}
{{- $values := .vitals.Values -}}
- name: POD_NAME
  valueFrom: { fieldRef: { fieldPath: metadata.name } }
- name: POD_NAMESPACE
  valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
{{ include "claude-vitals.fromSecret" (list "VITALS_HASH_KEY" $values.secret.name "hash-key") }}
{{ include "claude-vitals.fromSecret" (list "VITALS_OUTCOME_TOKEN" $values.secret.name "outcome-token") }}
{{- with $values.otlp.endpoint }}
- name: OTEL_EXPORTER_OTLP_ENDPOINT
  value: {{ quote . }}
{{- end }}
{{- /* Headers go by signal, because the general ones would also be sent to a signal's own backend. */}}
{{- range $signal := list "metrics" "traces" "logs" }}
{{- $own := get $values.otlp $signal }}
{{- $prefix := printf "OTEL_EXPORTER_OTLP_%s" (upper $signal) }}
{{- with $own.endpoint }}
- name: {{ $prefix }}_ENDPOINT
  value: {{ quote . }}
{{- end }}
{{- if or $own.endpoint $values.otlp.endpoint }}
- name: {{ $prefix }}_PROTOCOL
  value: {{ $own.protocol | default $values.otlp.protocol }}
- name: {{ $prefix }}_HEADERS
  valueFrom: { secretKeyRef: { name: {{ $values.secret.name | quote }}, key: otlp-{{ if $own.endpoint }}{{ $signal }}-{{ end }}headers, optional: true } }
{{- end }}
{{- end }}
{{- if .scraped }}
- name: OTEL_METRICS_EXPORTER
  value: none
{{- end }}
{{- end }}

{{/* The gateway's settings file, for what does not fit in a variable. It names each token's file, and holds no secret. */}}
{{- define "claude-vitals.settingsFile" -}}
{{- $file := dict }}
{{- with .Values.gateway.workloads }}{{ $_ := set $file "workloads" . }}{{ end }}
{{- $tokens := list }}
{{- range .Values.gateway.tokens }}
{{- $tokens = append $tokens (set (omit . "secretKeyRef") "token_file" (printf "/etc/claude-vitals/config/tokens/%s" .name)) }}
{{- end }}
{{- with $tokens }}{{ $_ := set $file "tokens" . }}{{ end }}
{{- $targets := list }}
{{- range $index, $target := .Values.gateway.notify }}
{{- $field := ternary "routing_key_file" (ternary "token_file" "url_file" (hasKey . "url")) (eq .format "pagerduty") }}
{{- $entry := omit . "secretKeyRef" }}
{{- if .secretKeyRef }}{{ $_ := set $entry $field (printf "/etc/claude-vitals/config/notify/%d" $index) }}{{ end }}
{{- $targets = append $targets $entry }}
{{- end }}
{{- with $targets }}{{ $_ := set $file "notify" . }}{{ end }}
{{- with $file }}{{ toPrettyJson . }}{{ end }}
{{- end }}

{{/* Where people open the status page. Without an Ingress, that is the address of a port-forward. */}}
{{- define "claude-vitals.pageUrl" -}}
{{- $ingress := .Values.gateway.ingress }}
{{- if .Values.statusPageUrl }}{{ trimSuffix "/" .Values.statusPageUrl }}
{{- else if and $ingress.enabled $ingress.hosts }}{{ if $ingress.tlsSecret }}https{{ else }}http{{ end }}://{{ first $ingress.hosts }}
{{- else }}http://127.0.0.1:4318{{ end }}
{{- end }}
