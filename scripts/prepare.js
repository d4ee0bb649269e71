// npm runs this after an install in the checkout, and when it installs from a git URL.
import { execSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';

// For a global install from git, npm passes --global on to its install in the clone, which then gets no compiler.
// Our own install in the clone must not inherit the flags that only a global one takes.
const { npm_config_global, npm_config_prefix, npm_config_location, npm_config_allow_scripts, ...env } = process.env;
const run = (command) => execSync(command, { env, stdio: ['ignore', process.stderr, process.stderr] });

// Before version 12, that install also links the clone where the package is being unpacked, which spoils both.
const installed = `${env.npm_config_global_prefix}/lib/node_modules/claude-code-vitals`;
if (env._PACOTE_NO_PREPARE_ && existsSync(installed) && realpathSync(installed) === process.cwd()) {
  console.error('This version of npm needs --install-links to install globally from a git URL.');
  process.exit(1);
}

if (!existsSync('node_modules/typescript')) run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
run('npm run build');
