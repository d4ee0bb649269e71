const PLAIN_WORD = /^[\w@%+=:,./-]+$/;

export const WORD_PATTERN = String.raw`(?:[\w@%+=:,./-]|'[^']*'|\\')+`;

/** Quotes text as one word for a POSIX shell, in which Claude Code runs a hook's command. */
export function shellWord(text: string): string {
  return PLAIN_WORD.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function textOfWord(word: string): string {
  return word.replace(/'([^']*)'|\\(')/g, '$1$2');
}
