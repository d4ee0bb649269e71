// What `service install` remembers. It is outside the client directory, which `init --remove` may delete first.
import { clientDir } from '../../config/data-dir.js';
import type { Variables } from '../init/claude-settings.js';
import { readSettingsFile, replaceFile } from '../init/settings-file.js';

export interface ServiceRecord {
  url: string;
  variables: Variables;
  dataDir: string;
}

const recordPath = () => `${clientDir()}-service.json`;

export function readServiceRecord(): ServiceRecord | undefined {
  return readSettingsFile(recordPath()).settings.service as ServiceRecord | undefined;
}

export function writeServiceRecord(service: ServiceRecord | undefined): void {
  replaceFile(recordPath(), service && JSON.stringify({ service }, null, 2));
}
