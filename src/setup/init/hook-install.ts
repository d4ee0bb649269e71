// A hook's command outlives the `init` that wrote it, so it must not point into a temporary place.

import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { clientDir } from '../../config/data-dir.js';
import { VERSION } from '../../config/version.js';
import { type Carrier, THIS_INSTALL } from './hook-commands.js';
import { replaceFile } from './settings-file.js';

/** The caches of npx, pnpm dlx, yarn dlx and bunx. */
export const RUNS_FROM_CACHE = /[\\/](_npx|dlx|dlx-\d+|bunx-[^\\/]+)[\\/]/.test(THIS_INSTALL.script);
/**
 * npm upgrades an installed package in place. A checkout can be moved or cleaned, and pnpm's paths hold the version.
 */
const STAYS = !RUNS_FROM_CACHE && /^(?!.*\.pnpm).*[\\/]node_modules[\\/]/.test(THIS_INSTALL.script);

const copyDir = () => join(clientDir(), 'hook');
export const copiedScript = () => join(copyDir(), 'dist', 'cli', 'main.js');

/** curl starts several times faster than Node. It cannot strip content, so it is used only with a socket. */
export function carrierFor(socket: string | undefined): Carrier {
  if (socket && spawnSync('curl', ['--version']).status === 0) return { kind: 'curl', socket };
  return { ...THIS_INSTALL, script: STAYS ? THIS_INSTALL.script : copiedScript(), socket };
}

/** For settings that are only printed, so that no copy is made. */
export function uncopied(carrier: Carrier): Carrier {
  if (carrier.kind !== 'script') return carrier;
  return RUNS_FROM_CACHE ? { kind: 'path' } : { ...carrier, script: THIS_INSTALL.script };
}

/** `hook` needs no package, so a copy of our own files is a complete installation. */
export function installCarrier(carrier: Carrier): void {
  if (carrier.kind !== 'script' || carrier.script === THIS_INSTALL.script) return;
  replaceFile(join(copyDir(), 'package.json'), JSON.stringify({ type: 'module', version: VERSION }));
  cpSync(join(THIS_INSTALL.script, '..', '..'), join(copyDir(), 'dist'), { recursive: true });
}
