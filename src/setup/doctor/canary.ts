// One made-up turn, which a start of Claude Code with no prompt cannot give. It tries the boundaries behind the sidecar's door.

import { randomUUID } from 'node:crypto';
import { CANARY_PREFIX } from '../../model/events.js';

export type Canary = ReturnType<typeof createCanary>;

export function createCanary() {
  const id = CANARY_PREFIX + randomUUID();
  const hook = (hook_event_name: string, fields?: object) => ({ session_id: id, hook_event_name, ...fields });
  return {
    id,
    prompt: hook('UserPromptSubmit'),
    stop: hook('Stop', { background_tasks: [], session_crons: [] }),
    end: hook('SessionEnd', { reason: 'prompt_input_exit' }),
  };
}
