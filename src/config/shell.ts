const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

/** Matches what `shellWord` makes. */
export const WORD_PATTERN = String.raw`(?:[\w@%+=:,./-]|'[^']*'|\\')+`;

/** One word for a POSIX shell, which is what Claude Code runs a hook's command in. */
export function shellWord(text: string): string {
  return PLAIN_WORD.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function textOfWord(word: string): string {
  return word.replace(/'([^']*)'|\\(')/g, '$1$2');
}
