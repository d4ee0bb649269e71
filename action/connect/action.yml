name: Claude Vitals connect
description: Connects every Claude Code that later steps start to Claude Vitals. The gate action ends it.
inputs:
  check:
    description: Checks as NAME=COMMAND, one on each line. The gate step runs them.
    required: false
  checks:
    description: A YAML file of checks. It is read now, so the agent cannot change it.
    required: false
  check-timeout:
    description: The time limit of a check that sets none.
    required: false
  require-checks:
    description: Fail a job that has no check.
    default: "false"
  fail-on:
    description: Signals that fail the job, such as looping,tool_failures.
    required: false
  budget-usd:
    description: Past this cost the agent's tools are denied, and the job fails.
    required: false
  owner:
    description: The sessions' owner.
    required: false
  labels:
    description: The sessions' labels, such as workload=nightly,team=docs.
    required: false
  context:
    description: More about where the job runs, as KEY=VALUE, one on each line. The run, the branch and the commit are found.
    required: false
  redirect:
    description: Send Claude Code's telemetry to the sidecar alone, though it goes elsewhere now.
    default: "false"
  url:
    description: A sidecar or gateway. By default VITALS_URL, else a sidecar for this job alone.
    required: false
  json:
    description: A file for the report as JSON.
    required: false
  junit:
    description: A file for the report as JUnit XML.
    required: false
  working-directory:
    description: Where the checks run.
    default: .
outputs:
  plugin:
    description: The folder of the hooks' plugin, for --plugin-dir in a Claude Code that ignores CLAUDE_CODE_PLUGIN_DIRS.
    value: ${{ steps.connect.outputs.plugin }}
runs:
  using: composite
  steps:
    - name: Build Claude Vitals
      id: build
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH/../.."
        # A released Action is built already, but has SQLite's binary only for Linux on x64.
        if [ ! -f dist/cli/main.js ] || ! node -e 'require("libsql")' 2>/dev/null; then
          copy=$(mktemp -d "$RUNNER_TEMP/claude-vitals.XXXXXX")
          cp -R package.json package-lock.json tsconfig.json src proto "$copy"
          cd "$copy"
          # The tests' own packages are most of the download.
          node -e '
            const own = require("./package.json");
            const needed = Object.entries(own.devDependencies).filter(([name]) => /^(typescript|@types\/)/.test(name));
            fs.writeFileSync("package.json", JSON.stringify({ ...own, devDependencies: Object.fromEntries(needed) }));
          '
          npm ci --include=dev --ignore-scripts --no-audit --no-fund
          npm run build
        fi
        printf 'root<<END\n%s\nEND\n' "$PWD" >>"$GITHUB_OUTPUT"
    - name: Connect Claude Code
      id: connect
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUTS: ${{ toJSON(inputs) }}
        BUILD: ${{ steps.build.outputs.root }}
      run: exec node "$BUILD/dist/cli/action/main.js" connect
