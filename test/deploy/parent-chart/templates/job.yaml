{{- $vitals := dict "vitals" (index .Subcharts "claude-vitals") "workload" "report" "owner" "data-team" "job" .Values.job }}
apiVersion: batch/v1
kind: Job
metadata:
  name: report
spec:
  template:
    metadata:
      labels: {{- include "claude-vitals.podLabel" $vitals | nindent 8 }}
    spec:
      restartPolicy: Never
      initContainers: {{- include "claude-vitals.sidecar" $vitals | nindent 8 }}
      containers:
        - name: agent
          image: claude-agent:0.1.0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
          envFrom: {{- include "claude-vitals.agentEnvFrom" $vitals | nindent 12 }}
          volumeMounts: {{- include "claude-vitals.agentMount" $vitals | nindent 12 }}
      volumes: {{- include "claude-vitals.volumes" $vitals | nindent 8 }}
