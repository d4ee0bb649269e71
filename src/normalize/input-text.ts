/** Far deeper than any tool's input, and far from the end of the stack. */
const MAX_DEPTH = 200;

/**
 * The same text for the same JSON value, whatever the order of its keys. The text is only hashed.
 * It concatenates, because `join` would copy a large input once for each level above it.
 */
export function inputText(value: unknown, onTooDeep: () => void, depth = 0): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? '';
  if (depth >= MAX_DEPTH) {
    onTooDeep();
    return '…';
  }
  let text = '';
  if (Array.isArray(value)) {
    for (const each of value) text += `${inputText(each, onTooDeep, depth + 1)},`;
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    text += `${JSON.stringify(key)}:${inputText((value as Record<string, unknown>)[key], onTooDeep, depth + 1)},`;
  }
  return `{${text}}`;
}
