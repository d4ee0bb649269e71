# Write the repository that holds Claude Vitals in place of OWNER/claude-vitals, and pin it to a commit.
name: Nightly agent
on:
  # GitHub often starts a schedule late. If you declare it to a gateway, give it a grace of an hour or more.
  schedule:
    - cron: "0 3 * * *"
  workflow_dispatch:
permissions:
  contents: write
  id-token: write
jobs:
  agent:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: OWNER/claude-vitals/action/connect@main
        with:
          check: report=test -s report.md
          fail-on: looping
          budget-usd: 5
          labels: workload=nightly
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          prompt: Write report.md
          claude_args: --allowedTools Write
      - uses: OWNER/claude-vitals/action/gate@main
        id: vitals
        if: always()
      - if: always()
        env:
          VERDICT: ${{ steps.vitals.outputs.verdict }}
          COST: ${{ steps.vitals.outputs.cost-usd }}
        run: echo "$VERDICT for $COST dollars"
