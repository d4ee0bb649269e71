import { join } from 'node:path';
import Libsql from 'libsql';
import { tempDir } from '../support/cli.js';
import { storeContract } from './contract/index.js';
import { retentionContract } from './contract/retention.js';

function edit({ sqlite }, sql) {
  const database = new Libsql(sqlite);
  database.exec(sql);
  database.close();
}

storeContract(() => ({ sqlite: join(tempDir(), 'vitals.db') }), edit);

retentionContract(() => ({ sqlite: join(tempDir(), 'vitals.db') }));
