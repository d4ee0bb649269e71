import { test } from 'node:test';
import { playAll } from './rig.js';

test("a gateway ends with a direct sidecar's sessions, timelines and history", (t) => playAll(t));
