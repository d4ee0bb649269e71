// A process that writes to the SQLite file in its argument when told to, so that a test can limit it or kill it.
import { openTestStore, put } from './steps.js';

const store = await openTestStore({ after() {} }, { sqlite: process.argv[2] });
process.on('message', ({ ids, spanBytes = 1 }) =>
  store.sessions.update(ids, put({ spans: ['x'.repeat(spanBytes)] })).then(
    (changes) => process.send({ revision: changes.get(ids[0]).session.revision }),
    (error) => process.send({ error: error.constructor.name, message: error.message }),
  ),
);
process.send('ready');
