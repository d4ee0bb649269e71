// The browser's notifications, for the sessions that the search matches.
import { createNotices, needOf, wordsOf } from '../model/notices.js';
import type { SessionView } from '../model/view.js';
import { byId, show } from './dom.js';
import { type Live, nowOf } from './live.js';
import { loadNames, localName } from './names.js';
import { currentRoute, linkTo, matching } from './route.js';

const WANTED_KEY = 'claude-vitals-notify';
/** When a whole fleet fails at once, the headline shows the rest. */
const MAX_AT_ONCE = 8;

const canNotify = isSecureContext && 'Notification' in window;
const isOn = () => canNotify && Notification.permission === 'granted' && localStorage.getItem(WANTED_KEY) !== null;

function showButton(): void {
  const button = byId<HTMLButtonElement>('notify');
  button.hidden = !canNotify;
  button.disabled = canNotify && Notification.permission === 'denied';
  button.setAttribute('aria-pressed', String(isOn()));
  show(button, button.disabled ? 'Notifications blocked' : isOn() ? 'Notifying' : 'Notify me');
}

async function toggle(): Promise<void> {
  if (isOn()) localStorage.removeItem(WANTED_KEY);
  else if ((await Notification.requestPermission()) === 'granted') localStorage.setItem(WANTED_KEY, 'yes');
  showButton();
}

function open(session: SessionView): Notification {
  const { title, message } = wordsOf(session, localName(session));
  const notification = new Notification(title, { body: message });
  notification.onclick = () => {
    focus();
    location.assign(linkTo({ ...currentRoute(), session: session.id }));
  };
  return notification;
}

/** Returns the function to call whenever the sessions may have changed. */
export function createNotifier(live: Live): () => void {
  const notices = createNotices();
  const shown = new Map<string, { about: SessionView; notification: Notification }>();
  let timer: number | undefined;
  byId('notify').addEventListener('click', toggle);
  addEventListener('storage', showButton);
  showButton();

  function stillHolds(told: SessionView): boolean {
    const session = live.fleet?.get(told.id);
    return session !== undefined && needOf(session) === needOf(told);
  }

  async function tell(sessions: SessionView[]): Promise<void> {
    await loadNames();
    for (const session of matching(sessions, { q: currentRoute().q }).slice(0, MAX_AT_ONCE)) {
      shown.get(session.id)?.notification.close();
      if (stillHolds(session)) shown.set(session.id, { about: session, notification: open(session) });
    }
  }

  return function look() {
    if (!live.fleet || live.connection !== 'live') return;
    const { due, nextInMs } = notices([...live.fleet.values()], nowOf(live));
    clearTimeout(timer);
    if (nextInMs !== undefined) timer = setTimeout(look, nextInMs);
    for (const [id, { about, notification }] of shown) if (!stillHolds(about) && shown.delete(id)) notification.close();
    // Of several tabs, only one notifies.
    if (due.length > 0 && live.watchesHidden && isOn()) void tell(due);
  };
}
