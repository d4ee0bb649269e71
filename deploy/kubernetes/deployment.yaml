# A worker that labels new issues every 15 minutes. See docs/guides/kubernetes.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: issue-triage
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: { app.kubernetes.io/name: issue-triage }
  template:
    metadata:
      labels: { app.kubernetes.io/name: issue-triage }
    spec:
      terminationGracePeriodSeconds: 660 # longer than the run's deadline
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }

      initContainers:
        - name: claude-vitals
          image: claude-vitals:0.2.0 # your build of the Dockerfile
          restartPolicy: Always # a native sidecar: it starts before the agent and stops after it
          envFrom:
            - configMapRef: { name: claude-vitals-backend }
          env:
            - { name: VITALS_LABELS, value: workload=issue-triage }
            - { name: VITALS_GRPC_ADDR, value: "off" }
            - name: VITALS_HASH_KEY
              valueFrom: { secretKeyRef: { name: claude-vitals, key: hash-key } }
            - name: VITALS_OUTCOME_TOKEN
              valueFrom: { secretKeyRef: { name: claude-vitals, key: outcome-token } }
            - name: OTEL_EXPORTER_OTLP_HEADERS
              valueFrom: { secretKeyRef: { name: claude-vitals, key: otlp-headers, optional: true } }
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            # Prometheus keeps the instance id on every series, so an alert names this pod.
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: service.instance.id=$(POD_NAMESPACE).$(POD_NAME),k8s.namespace.name=$(POD_NAMESPACE),k8s.pod.name=$(POD_NAME)
          # Ingest is on loopback, so only the probes and /metrics can be reached from outside the pod.
          ports:
            - { name: vitals-ops, containerPort: 9464 }
          # Holds the agent back until the sidecar listens.
          startupProbe:
            httpGet: { path: /readyz, port: vitals-ops }
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /healthz, port: vitals-ops }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { memory: 384Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: claude-vitals-data, mountPath: /var/lib/claude-vitals }

      containers:
        - name: agent
          image: claude-agent:0.2.0 # your build of agent.Dockerfile
          workingDir: /workspace
          # Not `command`, which would replace the image's tini. That reaps the agent's orphans.
          args:
            - sh
            - -euc
            - |
              # The shell lets a run finish before it acts on SIGTERM, so a rollout is no failure.
              trap exit TERM
              while true; do
                claude-vitals run --require-checks --deadline 10m \
                  --check 'labelled=gh issue list --search no:label --json number --jq length | grep -qx 0' \
                  -- claude -p "$PROMPT" --allowedTools 'Bash(gh issue *),Bash(gh label list *)' || true
                sleep 900 & wait $!
              done
          envFrom:
            - secretRef: { name: claude-agent } # ANTHROPIC_API_KEY and GH_TOKEN
            - configMapRef: { name: claude-telemetry }
          env:
            - { name: GH_REPO, value: example/project }
            - name: PROMPT
              value: Give every open issue that has no label the one that fits it best.
            # `run` reports with this token, and keeps it out of Claude Code's environment.
            - name: VITALS_OUTCOME_TOKEN
              valueFrom: { secretKeyRef: { name: claude-vitals, key: outcome-token } }
            # Named, so that `run` waits out a restart of the sidecar, and says if it has not heard.
            - { name: VITALS_URL, value: "http://127.0.0.1:4318" }
          resources: # a starting point: size it for your project's build
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # One file, beside any policy that the image has.
            - name: claude-managed-settings
              mountPath: /etc/claude-code/managed-settings.d/claude-vitals.json
              subPath: managed-settings.json
              readOnly: true
            - { name: workspace, mountPath: /workspace }
            - { name: home, mountPath: /home/node }
            - { name: tmp, mountPath: /tmp }

      volumes:
        - { name: claude-vitals-data, emptyDir: { sizeLimit: 1Gi } }
        - { name: claude-managed-settings, configMap: { name: claude-managed-settings } }
        - { name: workspace, emptyDir: {} }
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
