apiVersion: v2
name: parent
description: A chart that includes the sidecar.
version: 0.1.0
dependencies:
  - name: claude-vitals
    version: ">=0.1.0"
