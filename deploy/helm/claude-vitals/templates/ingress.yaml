{{- if and .Values.gateway.enabled .Values.gateway.ingress.enabled }}
{{- $ingress := .Values.gateway.ingress }}
{{- $name := include "claude-vitals.gatewayName" . }}
{{- if not $ingress.hosts }}
{{- fail "An Ingress with no host would take every request that no other takes: set gateway.ingress.hosts." }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $name }}
  labels: {{- include "claude-vitals.labels" . | nindent 4 }}
  annotations: {{ toJson $ingress.annotations }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls: [{ secretName: {{ quote . }}, hosts: {{ toJson $ingress.hosts }} }]
  {{- end }}
  rules:
    {{- range $ingress.hosts }}
    - host: {{ quote . }}
      http:
        paths:
          - { path: /, pathType: Prefix, backend: { service: { name: {{ $name }}, port: { number: 4318 } } } }
    {{- end }}
{{- end }}
