import { after } from 'node:test';
import { storeContract } from '../store/contract/index.js';
import { sql, startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
after(postgres.close);

storeContract(
  async () => ({ postgres: await postgres.createDatabase() }),
  (location, text) => sql(location.postgres, text),
);
