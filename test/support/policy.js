// Claude Code reads managed settings from one fixed path, so a test's policy lives in a private view of /etc. It needs root.

import { writeFiles } from './checks.js';

const MOUNT = 'mount -t overlay -o "lowerdir=$0/etc:/etc" overlay /etc && exec "$@"';

/** The arguments with which `unshare` runs `argv` with `files` laid over /etc. */
export const withEtc = (files, argv) => ['--mount', 'sh', '-c', MOUNT, writeFiles(files), ...argv];
