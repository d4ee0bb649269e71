// What `init` remembers about each settings file that it has changed.

import { createHash } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { clientDir } from '../../config/data-dir.js';
import type { Labels } from '../../model/labels.js';
import type { Sources } from '../../model/policy.js';
import type { Undo } from './merge.js';
import { ourHooks } from './our-hooks.js';
import { readSettingsFile, replaceFile, type SettingsFile } from './settings-file.js';

/** A later `init` keeps each of these unless a flag changes it. */
export interface Choices {
  url: string;
  sources: Sources;
  temporality: 'cumulative' | 'delta';
  owner?: string;
  labels?: Labels;
  /** The person chose to reach a gateway without a relay. */
  direct?: boolean;
  /** False if the person chose to do without the plugin. */
  plugin?: boolean;
}

export interface InitRecord {
  choices: Choices;
  undo: Undo;
  /** The file's whole text, if it held no setting before. Null if there was no file. */
  blank?: string | null;
  /** The file's earlier mode, if we narrowed it for a token. */
  mode?: number;
}

const recordsDir = () => join(clientDir(), 'init');
const recordPath = (path: string) => join(recordsDir(), `${createHash('sha256').update(path).digest('hex')}.json`);

export function readRecord(settingsPath: string): InitRecord | undefined {
  return readSettingsFile(recordPath(settingsPath)).settings.record as InitRecord | undefined;
}

export function writeRecord(settingsPath: string, record: InitRecord | undefined): void {
  replaceFile(recordPath(settingsPath), record && JSON.stringify({ settings: settingsPath, record }, null, 2));
}

/** Whether any settings file but this one is connected. */
export function anyRecords(except?: string): boolean {
  const paths = existsSync(recordsDir()) ? readdirSync(recordsDir()).map((name) => join(recordsDir(), name)) : [];
  return paths.some((path) => except === undefined || path !== recordPath(except));
}

/** The records' folder, the hooks' copy of the program, and their key. */
export function removeClientFiles(): void {
  rmSync(clientDir(), { recursive: true, force: true });
}

export interface Installed {
  file: SettingsFile;
  record?: InitRecord;
  /** The sidecar that the file is connected to now. */
  url?: string;
}

export function installedIn(file: SettingsFile): Installed {
  const record = readRecord(file.path);
  return { file, record, url: ourHooks(file.settings).find((hook) => hook.url)?.url ?? record?.choices.url };
}
