{{- if .Values.prometheusRule.enabled }}
{{- $rule := .Values.prometheusRule }}
{{- $file := .Files.Get "files/alerts.yaml" }}
{{- with $rule.runbookUrl }}{{ $file = replace "http://127.0.0.1:4318/runbook" . $file }}{{ end }}
{{- $groups := ($file | replace "http://127.0.0.1:4318" (include "claude-vitals.pageUrl" .) | fromYaml).groups }}
{{- $known := list }}
{{- range $group := $groups }}
{{- $kept := list }}
{{- range $one := $group.rules }}
{{- $known = append $known $one.alert }}
{{- $own := get $rule.alerts ($one.alert | default "") | default dict }}
{{- with $own.for }}{{ $_ := set $one "for" . }}{{ end }}
{{- with $own.labels }}{{ $_ := set $one "labels" (merge (dict) . $one.labels) }}{{ end }}
{{- if hasKey $own "threshold" }}
{{- /* A rule's threshold is the number that ends its expression. */}}
{{- $ending := `(>=?) [0-9.]+\s*$` }}
{{- if not (regexMatch $ending $one.expr) }}
{{- fail (printf "%s compares no number, so its threshold is a time: set prometheusRule.alerts.%s.for." $one.alert $one.alert) }}
{{- end }}
{{- $_ := set $one "expr" (regexReplaceAll $ending $one.expr (printf "${1} %s" (toJson $own.threshold))) }}
{{- end }}
{{- if dig "enabled" true $own }}{{ $kept = append $kept $one }}{{ end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- range $name, $_ := $rule.alerts }}
{{- if not (has $name $known) }}
{{- fail (printf "prometheusRule.alerts.%s is no alert. They are %s." $name (compact $known | join ", ")) }}
{{- end }}
{{- end }}
{{- $expected := list }}
{{- range $workload, $hours := $rule.maxAgeHours }}
{{- $expected = append $expected (dict "record" "claude_code_health:workload:max_age_seconds" "expr" (printf "vector(%v * 3600)" $hours) "labels" (dict "workload" $workload)) }}
{{- end }}
{{- if .Values.gateway.enabled }}
{{- $expected = append $expected (dict "record" "claude_code_health:gateway:expected" "expr" "vector(1)" "labels" (dict "job" (include "claude-vitals.gatewayName" .))) }}
{{- end }}
{{- if $expected }}
{{- $groups = prepend $groups (dict "name" "claude-vitals-expectations" "rules" $expected) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "claude-vitals.name" . }}
  labels: {{- merge (dict) $rule.labels (include "claude-vitals.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
