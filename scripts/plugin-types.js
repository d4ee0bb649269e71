// Has the tests' Claude Code write the types of its own plugin API into .tools/plugin-types, for `npm run typecheck`.
// It writes them beside any plugin that it loads and watches. With no prompt, it calls no model.

import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CLAUDE_BINARY } from '../test/support/claude.js';

const home = mkdtempSync(join(tmpdir(), 'vitals-types-'));
const plugin = join(home, 'empty');
for (const folder of ['.claude-plugin', 'hooks']) mkdirSync(join(plugin, folder), { recursive: true });
writeFileSync(join(plugin, '.claude-plugin', 'plugin.json'), '{ "name": "empty" }');
writeFileSync(join(plugin, 'hooks', 'hooks.json'), '{ "modules": ["./empty.js"] }');
writeFileSync(
  join(plugin, 'hooks', 'empty.js'),
  "export const register = (on) => on('session.start', ($, e, next) => next(e));",
);

const env = {
  HOME: home,
  ANTHROPIC_BASE_URL: 'http://127.0.0.1:1',
  ANTHROPIC_API_KEY: 'none',
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  CLAUDE_CODE_PLUGIN_DIRS: plugin,
  CLAUDE_CODE_PLUGIN_DIR_WATCH: '1',
};
const args = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
try {
  execFileSync(CLAUDE_BINARY, args, { cwd: home, env, input: '' });
  cpSync(join(plugin, '.claude-plugin', 'types'), new URL('../.tools/plugin-types', import.meta.url), {
    recursive: true,
  });
} finally {
  rmSync(home, { recursive: true, force: true });
}
