/**
 * Returns the function to call at each draw. It loads `pauseMs` after `about` changes, and otherwise every `lastsMs`.
 */
export function createRefresh(load: () => Promise<void>, { pauseMs, lastsMs }: { pauseMs: number; lastsMs: number }) {
  let last = { at: 0, about: '' };
  return (about: string, onChange: () => void): void => {
    if (Date.now() - last.at < (about === last.about ? lastsMs : pauseMs)) return;
    last = { at: Date.now(), about };
    void load().then(onChange);
  };
}
