apiVersion: v2
name: claude-vitals
description: A gateway, a sidecar template and alerts that tell you which Claude Code sessions need attention.
type: application
version: 0.2.0
appVersion: 0.2.0
# For native sidecars and the sleep action of preStop.
kubeVersion: ">=1.30.0-0"
