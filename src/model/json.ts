/** Undefined if `work` throws. */
export function tryOr<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Undefined if the text is not JSON, or if `isSound` refuses the value or throws. */
export function parseOr<T>(text: string, isSound: (value: T) => unknown = Boolean): T | undefined {
  return tryOr(() => {
    const value: T = JSON.parse(text);
    return isSound(value) ? value : undefined;
  });
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
