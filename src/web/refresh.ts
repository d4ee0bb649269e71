/** Returns the function to call at each draw. It loads when `about` has changed or the result is old, but not in haste. */
export function createRefresh(load: () => Promise<void>, { pauseMs, lastsMs }: { pauseMs: number; lastsMs: number }) {
  let last = { at: 0, about: '' };
  return (about: string, onChange: () => void): void => {
    if (Date.now() - last.at < (about === last.about ? lastsMs : pauseMs)) return;
    last = { at: Date.now(), about };
    void load().then(onChange);
  };
}
