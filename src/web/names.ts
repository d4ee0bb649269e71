// The names of this machine's sessions, where the sidecar gives them. They stay in this tab's memory.
import type { LocalName, NamesView, SessionView } from '../model/view.js';
import { getJson } from './api.js';
import { createRefresh } from './refresh.js';

let names = new Map<string, LocalName>();
let enabled = true;

export const localName = ({ id }: { id: string }): LocalName | undefined => names.get(id);

/** On an error, the old names stay. */
export async function loadNames(): Promise<void> {
  const view = await getJson<NamesView>('v1/names').catch(() => undefined);
  if (!view) return;
  enabled = view.enabled;
  names = new Map(view.names.map(({ id, ...name }) => [id, name]));
}

/** Each request reads files and runs tmux. A notice always reads fresh names. */
const refresh = createRefresh(loadNames, { pauseMs: 2000, lastsMs: 30_000 });

export function keepNames(sessions: SessionView[], onChange: () => void): void {
  refresh(enabled ? sessions.map(({ id, ended }) => id + ended).join() : '', onChange);
}
