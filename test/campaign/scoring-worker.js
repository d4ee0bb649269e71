// Scores recordings on another thread, so that the scripts that are still playing are heard in time.
import { parentPort } from 'node:worker_threads';
import { score } from './score.js';

parentPort.on('message', async ({ played, seed }) => parentPort.postMessage(await score(played, seed)));
