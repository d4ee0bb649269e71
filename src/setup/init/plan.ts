// Plans what `init` would do to one settings file. Nothing is written until `carryOut`.
import { isDeepStrictEqual } from 'node:util';
import type { Setup } from './additions.js';
import { fittedAdditions, type Surroundings } from './existing-telemetry.js';
import type { Carrier } from './hook-commands.js';
import { installCarrier } from './hook-install.js';
import { rewriteJson } from './json-text.js';
import { guessUndo, merge, unmerge } from './merge.js';
import { anyRecords, type InitRecord, type Installed, readRecord, removeClientFiles, writeRecord } from './record.js';
import { assertUnchanged, type ClaudeSettings, PRIVATE_MODE, replaceFile, type SettingsFile } from './settings-file.js';

export interface SettingsPlan {
  file: SettingsFile;
  settings: ClaudeSettings;
  /** Absent when the file is to be deleted. */
  text?: string;
  mode?: number;
  record?: InitRecord;
  carrier?: Carrier;
}

const READABLE_BY_OTHERS = 0o077;

function withoutUs({ file, record, url }: Installed, newUrl = url): ClaudeSettings {
  return unmerge(file.settings, record?.undo ?? guessUndo(file.settings), newUrl);
}

export function planConnection(installed: Installed, setup: Setup, surroundings: Surroundings): SettingsPlan {
  const { file, record } = installed;
  const { version, token, carrier, withoutTools, ...choices } = setup;
  const theirs = withoutUs(installed, setup.url);
  const { settings, undo } = merge(file.settings, theirs, fittedAdditions(installed, theirs, setup, surroundings));

  const exposed = token !== undefined && ((file.mode ?? 0) & READABLE_BY_OTHERS) !== 0;
  if (exposed) surroundings.note('The file will hold the token, so only you will be able to read it.');
  const blank = isDeepStrictEqual(file.settings, {}) ? (file.text ?? null) : record?.blank;
  return {
    file,
    settings,
    text: rewriteJson(file.text ?? '', settings),
    mode: exposed ? PRIVATE_MODE : file.mode,
    record: { choices, undo, blank, mode: exposed ? file.mode : record?.mode },
    carrier,
  };
}

export function planRemoval(installed: Installed): SettingsPlan {
  const { file, record } = installed;
  const settings = withoutUs(installed);
  if (isDeepStrictEqual(settings, file.settings)) return { file, ...file };
  const blank = isDeepStrictEqual(settings, {}) ? record?.blank : undefined;
  const text = blank === undefined ? rewriteJson(file.text ?? '', settings) : (blank ?? undefined);
  return { file, settings, text, mode: file.mode === PRIVATE_MODE ? (record?.mode ?? file.mode) : file.mode };
}

export const changesFile = ({ file, text, mode }: SettingsPlan) => text !== file.text || mode !== file.mode;

export function carryOut(plan: SettingsPlan): void {
  const { file, text, mode, record, carrier } = plan;
  assertUnchanged(file);
  if (carrier) installCarrier(carrier);
  // Write the record first, because it may hold the only copy of a value that is about to be replaced.
  const earlier = readRecord(file.path);
  if (record) writeRecord(file.path, record);
  try {
    if (changesFile(plan)) replaceFile(file.path, text, mode);
  } catch (error) {
    writeRecord(file.path, earlier);
    throw error;
  }
  if (record) return;
  writeRecord(file.path, undefined);
  if (!anyRecords()) removeClientFiles();
}
