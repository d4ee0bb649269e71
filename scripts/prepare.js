// npm runs this after an install in the checkout, and when it installs from a git URL.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// For a global install from git, npm passes --global on to its install in the clone, which then gets no compiler.
const { npm_config_global, npm_config_prefix, npm_config_location, ...env } = process.env;
const run = (command) => execSync(command, { env, stdio: ['ignore', process.stderr, process.stderr] });

if (!existsSync('node_modules/typescript')) run('npm ci --include=dev --ignore-scripts --no-audit --no-fund');
run('npm run build');
