# Set two CI/CD variables: ANTHROPIC_API_KEY, masked, and CLAUDE_VITALS_PACKAGE, a git URL or the URL of a file
# that `npm pack` made. For an Agent SDK program, write: --program … -- node agent.mjs
agent:
  image: node:24
  timeout: 1h
  variables:
    PROMPT: Write report.md
    TOOLS: /tmp/agent-tools
  before_script:
    # npm 12 installs from a URL, and runs Claude Code's install script, only when told to.
    - >-
      npm install --global --prefix "$TOOLS" --install-links --allow-git=all --allow-remote=all
      --allow-scripts=@anthropic-ai/claude-code @anthropic-ai/claude-code "$CLAUDE_VITALS_PACKAGE"
    - export PATH="$TOOLS/bin:$PATH"
  script:
    # The deadline comes before the job's timeout, after which GitLab keeps no artifacts.
    - >-
      claude-vitals run --check 'report=test -s report.md' --deadline 50m
      --budget-usd 5 --stop-on stalled,looping
      --junit vitals.xml --json vitals.json
      -- claude -p "$PROMPT" --allowedTools Write
  artifacts:
    when: always
    paths: [vitals.json]
    reports:
      junit: vitals.xml
