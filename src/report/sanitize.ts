const COLOR_SEQUENCE = /\p{Cc}\[[\d;]*m/gu;
/** Terminal control characters, characters that XML forbids, and bidirectional overrides. */
const UNPRINTABLE = /(?![\n\t])[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069\ufffe\uffff]/gu;

function escapeCharacter(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Strips color sequences from `text`, and escapes control characters other than newline and tab. */
export function sanitizeText(text: string): string {
  return text.replace(COLOR_SEQUENCE, "").replaceAll("\r\n", "\n")
    .replace(UNPRINTABLE, escapeCharacter);
}

export function sanitizeLine(text: string): string {
  return sanitizeText(text).replace(/\s*[\n\t]\s*/g, " ");
}

export function truncateText(text: string, maxLength: number): string {
  return text.length <= maxLength ? text : `${text.slice(0, maxLength - 1).toWellFormed()}…`;
}
