import { sameUrl } from '../config/address.js';
import type { Variables } from '../setup/init/claude-settings.js';
import { ourHooks } from '../setup/init/our-hooks.js';
import type { ClaudeSettings } from '../setup/init/settings-file.js';
import { routesOf } from '../setup/init/telemetry-route.js';

/** Whether telemetry goes to anything but a sidecar. `url` is one, beside those that the environment and the hooks name. */
export function goesElsewhere(env: Variables, settings: ClaudeSettings[], url: string | undefined): boolean {
  const sidecars = [url, env.VITALS_URL, ...settings.flatMap((each) => ourHooks(each).map((hook) => hook.url))];
  return routesOf(env).some(({ base }) => !sidecars.some((sidecar) => sameUrl(base, sidecar)));
}
