// Deferred: it is CommonJS, whose loader takes 10 ms to initialize, and valid input never needs it.
import defer * as levenshtein from "fastest-levenshtein";

const MAX_LISTED = 20;

/** The candidate of which `name` is probably a misspelling. */
export function findClosestName(
  name: string,
  candidates: readonly string[],
  maxEdits = Infinity,
): string | undefined {
  if (candidates.length === 0 || name.length > 100) return undefined;
  const lowerName = name.toLowerCase();
  const lower = candidates.map((candidate) => candidate.toLowerCase());
  if (lower.includes(lowerName)) return candidates[lower.indexOf(lowerName)];
  const best = levenshtein.closest(lowerName, lower);
  const editCount = levenshtein.distance(lowerName, best);
  // A transposition counts as two edits, which exceeds the limit for a short name.
  const sortLetters = (text: string) => [...text].sort().join("");
  const letters = sortLetters(lowerName);
  const anagram = name.length > 2 &&
    lower.find((other) => other.length === letters.length && sortLetters(other) === letters);
  if (anagram && editCount > 1) return candidates[lower.indexOf(anagram)];
  const editLimit = Math.min(maxEdits, Math.max(name.length > 3 ? 2 : 1, name.length / 4));
  return editCount <= editLimit ? candidates[lower.indexOf(best)] : undefined;
}

/** Returns a sentence that suggests a replacement for `name`, or lists `candidates`. */
export function suggestName(name: string, candidates: readonly string[]): string {
  const match = findClosestName(name, candidates);
  if (match !== undefined) return `Did you mean "${match}"?`;
  if (candidates.length === 0) return "None is defined. Add one first.";
  const ending = candidates.length > MAX_LISTED ? ", ..." : ".";
  return `Use one of: ${candidates.slice(0, MAX_LISTED).join(", ")}${ending}`;
}
