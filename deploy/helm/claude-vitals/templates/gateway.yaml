{{- if .Values.gateway.enabled }}
{{- $gateway := .Values.gateway }}
{{- $name := include "claude-vitals.gatewayName" . }}
{{- $shared := or $gateway.database.existingSecret $gateway.database.url }}
{{- $settingsFile := include "claude-vitals.settingsFile" . }}
{{- $account := $gateway.serviceAccount.name | default (ternary $name "" $gateway.serviceAccount.create) }}
{{- if and (gt (int $gateway.replicas) 1) (not $shared) }}
{{- fail "More than one replica needs PostgreSQL, or each would see a part of every session: set gateway.database.existingSecret or gateway.database.url." }}
{{- end }}
{{- if and $gateway.database.existingSecret $gateway.database.url }}
{{- fail "Set only one of gateway.database.existingSecret and gateway.database.url." }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
spec:
  replicas: {{ $gateway.replicas }}
  {{- /* SQLite takes one process at a time. A migration makes every old replica unready, so all the new ones start at once. */}}
  strategy: {{ if $shared }}{ type: RollingUpdate, rollingUpdate: { maxUnavailable: 0, maxSurge: 100% } }{{ else }}{ type: Recreate }{{ end }}
  selector:
    matchLabels: {{- include "claude-vitals.gatewaySelector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "claude-vitals.gatewaySelector" . | fromYaml) $gateway.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/secrets: {{ toJson (list .Values.secret.values $gateway.database.url) | sha256sum | quote }}
        checksum/settings: {{ sha256sum $settingsFile | quote }}
        {{- with $gateway.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- with $account }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- with $gateway.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      securityContext: {{ toJson $gateway.podSecurityContext }}
      nodeSelector: {{ toJson $gateway.nodeSelector }}
      tolerations: {{ toJson $gateway.tolerations }}
      affinity: {{ toJson $gateway.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "claude-vitals.gatewaySelector" . | nindent 14 }}
      containers:
        - name: claude-vitals
          {{- include "claude-vitals.container" . | nindent 10 }}
          readinessProbe:
            httpGet: { path: /readyz, port: vitals-ops }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- /* Load balancers go on sending for a moment after a pod is told to stop, and hooks are never retried. */}}
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
          ports:
            - { name: http, containerPort: 4318 }
            - { name: grpc, containerPort: 4317 }
            - { name: vitals-ops, containerPort: 9464 }
          env:
            {{- include "claude-vitals.sharedEnv" (dict "vitals" . "scraped" .Values.podMonitor.enabled) | nindent 12 }}
            {{- include "claude-vitals.fromSecret" (list "VITALS_TOKEN" .Values.secret.name "token") | nindent 12 }}
            {{- include "claude-vitals.fromSecret" (list "VITALS_READ_TOKEN" .Values.secret.name "read-token") | nindent 12 }}
            {{- if $shared }}
            {{- $secret := $gateway.database.existingSecret | default (printf "%s-database" $name) }}
            {{- include "claude-vitals.fromSecret" (list "VITALS_DATABASE_URL" $secret $gateway.database.key) | nindent 12 }}
            {{- end }}
            - name: OTEL_SERVICE_NAME
              value: {{ $name }}
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.namespace.name=$(POD_NAMESPACE),k8s.pod.name=$(POD_NAME)
            {{- $fixed := dict "gateway" true "http_addr" "0.0.0.0:4318" "grpc_addr" "0.0.0.0:4317" "public_url" (include "claude-vitals.pageUrl" .) }}
            {{- if $gateway.tlsSecret }}
            {{- $fixed = merge $fixed (dict "tls_cert" "/etc/claude-vitals/tls/tls.crt" "tls_key" "/etc/claude-vitals/tls/tls.key") }}
            {{- end }}
            {{- if $settingsFile }}
            {{- $_ := set $fixed "config" "/etc/claude-vitals/config/vitals.yaml" }}
            {{- end }}
            {{- include "claude-vitals.settings" (merge $fixed $gateway.settings) | trim | nindent 12 }}
            {{- with $gateway.env }}{{ toYaml . | nindent 12 }}{{ end }}
          resources: {{ toJson $gateway.resources }}
          volumeMounts:
            {{- if not $shared }}
            - { name: data, mountPath: /var/lib/claude-vitals }
            {{- end }}
            {{- if $gateway.tlsSecret }}
            - { name: tls, mountPath: /etc/claude-vitals/tls, readOnly: true }
            {{- end }}
            {{- if $settingsFile }}
            - { name: config, mountPath: /etc/claude-vitals/config, readOnly: true }
            {{- end }}
            {{- with $gateway.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        {{- if not $shared }}
        - name: data
          persistentVolumeClaim: { claimName: {{ $name }} }
        {{- end }}
        {{- with $gateway.tlsSecret }}
        - name: tls
          secret: { secretName: {{ quote . }} }
        {{- end }}
        {{- if $settingsFile }}
        - name: config
          projected:
            sources:
              - configMap: { name: {{ $name }} }
              {{- range $gateway.tokens }}
              - secret:
                  name: {{ .secretKeyRef.name | default $.Values.secret.name | quote }}
                  items: [{ key: {{ quote .secretKeyRef.key }}, path: {{ printf "tokens/%s" .name | quote }} }]
              {{- end }}
              {{- range $index, $target := $gateway.notify }}
              {{- with $target.secretKeyRef }}
              - secret:
                  name: {{ .name | default $.Values.secret.name | quote }}
                  items: [{ key: {{ quote .key }}, path: "notify/{{ $index }}" }]
              {{- end }}
              {{- end }}
        {{- end }}
        {{- with $gateway.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- if $settingsFile }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
data:
  vitals.yaml: | {{- $settingsFile | nindent 4 }}
{{- end }}
{{- if $gateway.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote $account }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
  annotations: {{ toJson $gateway.serviceAccount.annotations }}
automountServiceAccountToken: false
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
  annotations: {{ toJson $gateway.service.annotations }}
spec:
  type: {{ $gateway.service.type }}
  {{- if ne $gateway.service.type "ClusterIP" }}
  {{- /* Keeps each sender's address, by which its limits are counted. */}}
  externalTrafficPolicy: Local
  {{- end }}
  selector: {{- include "claude-vitals.gatewaySelector" . | nindent 4 }}
  ports:
    - { name: {{ if $gateway.tlsSecret }}https{{ else }}http{{ end }}, port: 4318, targetPort: http }
    - { name: {{ if $gateway.tlsSecret }}tls-grpc{{ else }}grpc{{ end }}, port: 4317, targetPort: grpc }
{{- if not $shared }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
  {{- /* The history outlives an uninstall, and a move to PostgreSQL. */}}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  {{- with $gateway.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: { requests: { storage: {{ $gateway.persistence.size }} } }
{{- end }}
{{- if gt (int $gateway.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ $gateway.disruptionBudget.maxUnavailable }}
  {{- /* A database outage makes every replica unready, and must not also block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "claude-vitals.gatewaySelector" . | nindent 6 }}
{{- end }}
{{- end }}
