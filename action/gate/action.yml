name: Claude Vitals gate
description: Runs the checks, and fails the job unless every session since the connect action did its work.
inputs:
  job-status:
    description: How the steps before this one ended. Give the agent step's outcome to go by that step alone.
    default: ${{ job.status }}
outputs:
  verdict:
    description: The worst session's state, or no_verdict.
    value: ${{ steps.gate.outputs.verdict }}
  reason:
    description: The reason for that state.
    value: ${{ steps.gate.outputs.reason }}
  exit-code:
    description: The code with which claude-vitals run would exit.
    value: ${{ steps.gate.outputs.exit-code }}
  cost-usd:
    description: The cost of all the sessions.
    value: ${{ steps.gate.outputs.cost-usd }}
  session-id:
    description: Claude Code's own id for that session, for --resume.
    value: ${{ steps.gate.outputs.session-id }}
  session:
    description: Its hashed id, by which the sidecar and the backend know it.
    value: ${{ steps.gate.outputs.session }}
runs:
  using: composite
  steps:
    - name: Gate the job
      id: gate
      shell: bash
      env:
        JOB_STATUS: ${{ inputs.job-status }}
      run: |
        if [ -z "${CLAUDE_VITALS_JOB:-}" ]; then
          echo '::error title=Claude Vitals::The connect action must succeed before each gate action.'
          exit 2
        fi
        # A later step may have put another Node.js on the PATH.
        exec "$CLAUDE_VITALS_JOB/node" "$CLAUDE_VITALS_JOB/main.js" gate
