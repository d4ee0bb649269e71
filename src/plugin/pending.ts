// Work that no hook waits for, and that must be done before the next report.

const pending = new Set<Promise<unknown>>();

export function beforeReport(work: Promise<unknown>): void {
  pending.add(work);
  work.catch(() => {}).finally(() => pending.delete(work));
}

export async function pendingDone(): Promise<void> {
  while (pending.size > 0) await Promise.allSettled(pending);
}
