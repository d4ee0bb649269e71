{{/*
For a chart that depends on this one. Each template takes the same dict:
  vitals    this chart's context: (index .Subcharts "claude-vitals")
  workload  the name under which the pod's sessions page; optional
  owner     who answers its waits; optional
  job       true in a Job, whose last verdict must be pushed
*/}}

{{/* Items of initContainers: the sidecar, and a copy of the plugin from its image for the agent's container. */}}
{{- define "claude-vitals.sidecar" -}}
{{- $values := .vitals.Values -}}
{{- if and .job (not (or $values.otlp.endpoint $values.otlp.metrics.endpoint)) -}}
{{- fail "A Job's pod ends before it can be scraped: set otlp.endpoint, so that its verdict is pushed." -}}
{{- end -}}
{{- $settings := deepCopy $values.sidecar.settings -}}
{{- with .workload }}{{ $_ := set $settings "labels" (join "," (compact (list (printf "workload=%s" .) $settings.labels))) }}{{ end -}}
{{- with .owner }}{{ $_ := set $settings "owner" . }}{{ end -}}
{{- /* Each pod is a new instance, so every series that it starts is stored once more for each run. */ -}}
{{- if .job }}{{ $settings = merge $settings (dict "final_on_exit" true "metrics_detail" "minimal") }}{{ end -}}
- name: claude-vitals
  restartPolicy: Always
  {{- include "claude-vitals.container" .vitals | nindent 2 }}
  ports:
    - { name: vitals-ops, containerPort: 9464 }
  env:
    {{- include "claude-vitals.sharedEnv" (dict "vitals" .vitals "scraped" (and $values.podMonitor.enabled (not .job))) | nindent 4 }}
    - name: OTEL_RESOURCE_ATTRIBUTES
      value: service.instance.id=$(POD_NAMESPACE).$(POD_NAME),k8s.namespace.name=$(POD_NAMESPACE),k8s.pod.name=$(POD_NAME)
    - name: VITALS_GRPC_ADDR
      value: "off"
    {{- include "claude-vitals.settings" $settings | trim | nindent 4 }}
    {{- with $values.sidecar.env }}{{ toYaml . | nindent 4 }}{{ end }}
  resources: {{ toJson $values.sidecar.resources }}
  volumeMounts:
    - { name: claude-vitals-data, mountPath: /var/lib/claude-vitals }
    {{- with $values.sidecar.extraVolumeMounts }}{{ toYaml . | nindent 4 }}{{ end }}
{{- $container := include "claude-vitals.container" .vitals | fromYaml }}
- name: claude-vitals-plugin
  {{- pick $container "image" "imagePullPolicy" "securityContext" | toYaml | nindent 2 }}
  command: [cp, -R, /opt/claude-vitals/dist/plugin/., /plugin]
  resources: {{ toJson $values.sidecar.resources }}
  volumeMounts:
    - { name: claude-vitals-plugin, mountPath: /plugin }
{{- end }}

{{/* Items of the pod's volumes. */}}
{{- define "claude-vitals.volumes" -}}
{{- if not .vitals.Values.sidecar.enabled -}}
{{- fail "Set sidecar.enabled, so that the ConfigMap of managed settings exists." -}}
{{- end -}}
- name: claude-vitals-data
  emptyDir: { sizeLimit: 1Gi }
- name: claude-vitals-plugin
  emptyDir: { sizeLimit: 8Mi }
- name: claude-managed-settings
  configMap: { name: {{ include "claude-vitals.name" .vitals }}-managed-settings }
{{- with .vitals.Values.sidecar.extraVolumes }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{/* An item of the agent container's envFrom. As variables, these give way to a policy that sends telemetry elsewhere. */}}
{{- define "claude-vitals.agentEnvFrom" -}}
- configMapRef: { name: {{ include "claude-vitals.name" .vitals }}-telemetry }
{{- end }}

{{/* Items of the agent container's volumeMounts: one file, beside any policy that the image has, and the plugin. */}}
{{- define "claude-vitals.agentMount" -}}
- name: claude-managed-settings
  mountPath: /etc/claude-code/managed-settings.d/claude-vitals.json
  subPath: managed-settings.json
  readOnly: true
- name: claude-vitals-plugin
  mountPath: /opt/claude-vitals/dist/plugin
  readOnly: true
{{- end }}

{{/* A label of the pod, by which the PodMonitor finds it. */}}
{{- define "claude-vitals.podLabel" -}}
claude-vitals/scrape: {{ not .job | quote }}
{{- end }}
