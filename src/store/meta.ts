import { randomUUID } from 'node:crypto';
import { UserError } from '../model/errors.js';

/** The one row that every version of the schema has. */
export interface Meta {
  version: number;
  key_fingerprint: string;
  instance_id: string;
}

export interface Identity {
  /** Identifies the database, and so survives a restart. */
  instanceId: string;
  /** This process created the database. */
  isNew: boolean;
}

export const OUTDATED = 'a newer claude-vitals has upgraded the database. Replace this replica with that release';

export const READ_META = 'SELECT version, key_fingerprint, instance_id FROM vitals_meta';
/** Every start rewrites the row, so that a read-only database fails then and not at the first event. */
export const CLEAR_META = 'DELETE FROM vitals_meta';
export const PUT_META = 'INSERT INTO vitals_meta VALUES ($1, $2, $3)';

export const identityOf = (meta?: Meta): Identity => ({ instanceId: meta?.instance_id ?? randomUUID(), isNew: !meta });

/** The migrations that the database still lacks. Throws if it must not be used at all. */
export function pendingMigrations(migrations: string[], meta: Meta | undefined, keyFingerprint: string, where: string) {
  if (meta && meta.version > migrations.length) {
    throw new UserError(
      `${where} was written by a newer claude-vitals (schema ${meta.version}; this one reads up to ${migrations.length}). Upgrade, or use another database.`,
    );
  }
  if (meta && meta.key_fingerprint !== keyFingerprint) {
    throw new UserError(
      `${where} was written with a different hash key, so no event would find its session. Restore the key (VITALS_HASH_KEY, or the key file in the data directory), or use another database.`,
    );
  }
  return migrations.slice(meta?.version ?? 0);
}
