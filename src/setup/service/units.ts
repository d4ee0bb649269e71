// User units that keep a sidecar running on a laptop.

import { homedir } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_HTTP_ADDR, isLocal } from '../../config/address.js';
import { UserError } from '../../model/errors.js';
import type { Variables } from '../init/claude-settings.js';
import { THIS_INSTALL } from '../init/hook-commands.js';
import { RUNS_FROM_CACHE } from '../init/hook-install.js';

export const SERVICE_NAME = 'claude-vitals';
export const launchdLog = () => join(homedir(), 'Library', 'Logs', `${SERVICE_NAME}.log`);

export function listenAddress(url: string): string {
  const { hostname, port, protocol } = new URL(url);
  return `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`;
}

function serveCommand(url: string, config: string | undefined): string[] {
  const install = 'First install its tarball with npm install -g';
  if (RUNS_FROM_CACHE) throw new UserError(`a service cannot run from a cache that gets cleared. ${install}`);
  if (!isLocal(url)) throw new UserError(`a service runs the sidecar on this machine, but ${url} is elsewhere`);
  const address = listenAddress(url);
  const command = [process.execPath, THIS_INSTALL.script, 'serve'];
  if (address !== DEFAULT_HTTP_ADDR) command.push('--http-addr', address);
  if (config) command.push('--config', config);
  return command;
}

/** systemd expands % even inside quotes, and $ in a command's arguments. */
function systemdWord(text: string, isArgument = false): string {
  return JSON.stringify(text).replace(isArgument ? /[%$]/g : /%/g, '$&$&');
}

const systemdVariables = (variables: Variables) =>
  Object.entries(variables).map(([name, value]) => `Environment=${systemdWord(`${name}=${value}`)}\n`);

const systemd = (
  command: string[],
  variables: Variables,
) => `# Save as ~/.config/systemd/user/claude-vitals.service, then run:
#   systemctl --user enable --now claude-vitals
[Unit]
Description=Claude Vitals sidecar

[Service]
ExecStart=${command.map((word, index) => systemdWord(word, index > 0)).join(' ')}
${systemdVariables(variables).join('')}# VITALS_* and OTEL_* settings, one NAME=value a line. They outrank those above.
EnvironmentFile=-%h/.config/claude-vitals/env
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target`;

const xmlString = (text: string) => `<string>${text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`)}</string>`;

const launchdVariables = (variables: Variables) =>
  Object.entries(variables).map(([name, value]) => `\n    <key>${name}</key>${xmlString(value)}`);

const launchd = (command: string[], variables: Variables) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- Save as ~/Library/LaunchAgents/claude-vitals.plist, then run:
     launchctl bootstrap gui/$UID ~/Library/LaunchAgents/claude-vitals.plist -->
<plist version="1.0">
<dict>
  <key>Label</key>
  <string>claude-vitals</string>
  <key>ProgramArguments</key>
  <array>
    ${command.map(xmlString).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>${launchdVariables(variables).join('')}
  </dict>
  <key>RunAtLoad</key>
  <true/>
  <key>KeepAlive</key>
  <true/>
  <key>StandardErrorPath</key>
  ${xmlString(launchdLog())}
</dict>
</plist>`;

export const UNITS = { systemd, launchd };
export type ServiceKind = keyof typeof UNITS;

export function serviceUnit(kind: ServiceKind, url: string, variables: Variables): string {
  const { VITALS_CONFIG, ...others } = variables;
  return UNITS[kind](serveCommand(url, VITALS_CONFIG), others);
}
