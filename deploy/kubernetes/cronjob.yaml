# A nightly run that counts as done only if its pull request is open, for a cluster with no gateway. See docs/guides/kubernetes.md.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-update
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # a retry spends the budget again
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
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
                - { name: VITALS_LABELS, value: workload=nightly-update }
                # The pod ends before any scrape, so the last verdict is pushed on SIGTERM.
                - { name: VITALS_FINAL_ON_EXIT, value: "true" }
                # Each pod is a new instance, so every series that it starts is stored once more for each run.
                - { name: VITALS_METRICS_DETAIL, value: minimal }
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
                  gh auth setup-git
                  # Root owns an emptyDir, and git refuses a repository in a folder of another user's.
                  git clone --quiet "$REPOSITORY" project
                  cd project
                  git switch --quiet --create "$BRANCH"
                  git config user.name "Nightly update"
                  git config user.email nightly-update@example.com
                  exec claude-vitals run --require-checks --budget-usd 10 --deadline 50m \
                    --check 'pull-request=gh pr view "$BRANCH" --json state --jq .state | grep -qx OPEN' \
                    -- claude -p "$PROMPT" --allowedTools 'Edit,Write,Bash(npm *),Bash(git *),Bash(gh pr *)'
              envFrom:
                - secretRef: { name: claude-agent } # ANTHROPIC_API_KEY and GH_TOKEN
                - configMapRef: { name: claude-telemetry }
              env:
                - { name: REPOSITORY, value: "https://github.com/example/project" }
                - name: PROMPT
                  value: Update the npm dependencies, make the tests pass, push this branch and open a pull request.
                - name: POD_NAME
                  valueFrom: { fieldRef: { fieldPath: metadata.name } }
                # New for each run, so that last night's pull request cannot pass tonight's check.
                - { name: BRANCH, value: "claude/$(POD_NAME)" }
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
