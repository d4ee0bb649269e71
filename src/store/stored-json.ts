/** Undefined for stored text that is damaged, which must cost nothing but itself. */
export function parseOr<T>(text: string, isSound: (value: T) => unknown = Boolean): T | undefined {
  try {
    const value: T = JSON.parse(text);
    return isSound(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
