const WORD_JOINER = '\u2060';

/**
 * Notifications turn `[a](command:b)` into a live link, and pickers and the status bar turn `$(a)`
 * into an icon. An invisible character before the bracket keeps both as text.
 */
export function inert(text: string): string {
  return text.replace(/(?<=[$\]])\(/g, `${WORD_JOINER}(`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
