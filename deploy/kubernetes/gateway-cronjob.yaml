# A nightly run that reports to the chart's gateway, so that its record and its page outlive its pod. See docs/guides/kubernetes.md.
# Give the chart the same schedule, and a night on which no pod starts pages too:
#   gateway: { workloads: { nightly-docs: { cron: "0 4 * * *", timezone: Etc/UTC, grace: 15m, max_duration: 1h } } }
apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-docs
spec:
  schedule: "0 4 * * *"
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

          # No sidecar, and no managed settings: `run` connects Claude Code to the gateway.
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
                  git config user.name "Nightly docs"
                  git config user.email nightly-docs@example.com
                  exec claude-vitals run --require-checks --budget-usd 10 --deadline 50m \
                    --check 'pull-request=gh pr view "$BRANCH" --json state --jq .state | grep -qx OPEN' \
                    -- claude -p "$PROMPT" --allowedTools 'Edit,Write,Bash(git *),Bash(gh pr *)'
              envFrom:
                - secretRef: { name: claude-agent } # ANTHROPIC_API_KEY and GH_TOKEN
              env:
                - { name: REPOSITORY, value: "https://github.com/example/project" }
                - name: PROMPT
                  value: Bring the docs up to date with the code, push this branch and open a pull request.
                - name: POD_NAME
                  valueFrom: { fieldRef: { fieldPath: metadata.name } }
                - name: POD_NAMESPACE
                  valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
                # An incident names this pod.
                - name: OTEL_RESOURCE_ATTRIBUTES
                  value: k8s.namespace.name=$(POD_NAMESPACE),k8s.pod.name=$(POD_NAME)
                # New for each run, so that last night's pull request cannot pass tonight's check.
                - { name: BRANCH, value: "claude/$(POD_NAME)" }
                - { name: VITALS_URL, value: "http://claude-vitals-gateway:4318" }
                - { name: VITALS_LABELS, value: "workload=nightly-docs,team=docs" }
                # Claude Code is given this token.
                - name: VITALS_TOKEN
                  valueFrom: { secretKeyRef: { name: claude-vitals, key: token } }
                # `run` reports with this one, and keeps it out of Claude Code's environment.
                - name: VITALS_OUTCOME_TOKEN
                  valueFrom: { secretKeyRef: { name: claude-vitals, key: outcome-token } }
              resources: # a starting point: size it for your project's build
                requests: { cpu: 500m, memory: 1Gi }
                limits: { memory: 4Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: workspace, mountPath: /workspace }
                - { name: home, mountPath: /home/node }
                - { name: tmp, mountPath: /tmp }

          volumes:
            - { name: workspace, emptyDir: {} }
            - { name: home, emptyDir: {} }
            - { name: tmp, emptyDir: {} }
