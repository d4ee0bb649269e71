const CORRUPT = 'is corrupt. Restore it from a backup, or move it away to start with no sessions';
const UNWRITABLE =
  'cannot be written. Check that it and its directory exist, belong to this user and are not read-only';

/** By SQLite's primary result code. */
const FAULTS: Record<number, string> = {
  5: 'is in use by another process. Stop that one, or give this one its own VITALS_DATA_DIR',
  8: UNWRITABLE,
  10: 'cannot be read or written. The disk may be full or failing',
  11: CORRUPT,
  13: 'cannot grow, because the disk is full',
  14: UNWRITABLE,
  26: CORRUPT,
};

export const faultOfCode = (code: number, path: string) => `the database ${path} ${FAULTS[code]}`;

/** A message for the operator, or undefined for an error that the file did not cause. */
export function describeFault(error: unknown, path: string): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if ('syscall' in error) return faultOfCode('code' in error && error.code === 'ENOSPC' ? 13 : 14, path);
  // libsql gives no code when it cannot open the file.
  const unopened = error.message.includes('Unable to open connection');
  const code = unopened ? 14 : Number('rawCode' in error && error.rawCode) & 0xff;
  return code in FAULTS ? faultOfCode(code, path) : undefined;
}
