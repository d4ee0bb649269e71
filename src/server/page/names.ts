// The names of this machine's sessions, where the sidecar gives them. They stay in this tab's memory.
import type { LocalName, NamesView, SessionView } from '../../model/view.js';
import { getJson } from './api.js';

/** How soon a new name or pane shows. A notice always has them afresh. */
const NAMES_LAST_MS = 30_000;
/** The least time between two requests, because each reads files and asks tmux. */
const PAUSE_MS = 2000;

let names = new Map<string, LocalName>();
let asked = { at: 0, about: '', enabled: true };

export const localName = ({ id }: { id: string }): LocalName | undefined => names.get(id);

/** A name is not worth an error: the old ones stay. */
export async function loadNames(): Promise<void> {
  const view = asked.enabled ? await getJson<NamesView>('v1/names').catch(() => undefined) : undefined;
  if (!view) return;
  asked.enabled = view.enabled;
  names = new Map(view.names.map(({ id, ...name }) => [id, name]));
}

export function keepNames(sessions: SessionView[], onChange: () => void): void {
  const age = Date.now() - asked.at;
  if (age < (asked.enabled ? PAUSE_MS : NAMES_LAST_MS)) return;
  const about = sessions.map(({ id, ended }) => `${id.slice(0, 4)}${+ended}`).join();
  if (about === asked.about && age < NAMES_LAST_MS) return;
  // The sidecar may have been started again with other settings.
  asked = { at: Date.now(), about, enabled: true };
  void loadNames().then(onChange);
}
