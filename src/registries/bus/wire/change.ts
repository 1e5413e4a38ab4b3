import type { EntryKey } from "./protocol.ts";

/** A versioned message on the bus: the complete state of one entry. */
export interface Change extends EntryKey {
  version: number;
  /** The centre that holds the lease, or that wrote the removal. */
  owner: string;
  /** In milliseconds; 0 on a removal, and on what never expires. */
  lease: number;
  payload: string;
  removed?: "withdrawn" | "expired" | "evicted";
}

export function formatKey({ list, name }: EntryKey): string {
  return `${list} ${name}`;
}

export function createRemoval(
  { list, name, version }: EntryKey & { version: number },
  owner: string,
  removed: Change["removed"],
): Change {
  return { list, name, version, owner, lease: 0, payload: "", removed };
}

/**
 * Positive if `a` supersedes `b`, and 0 only if they are equal. A centre assigns no versions, so a
 * removal supersedes the registration with the same version.
 */
export function compareChanges(a: Change, b: Change): number {
  const compareText = (a: string, b: string) => Number(a > b) - Number(a < b);
  return a.version - b.version || compareText(a.removed ?? "", b.removed ?? "") ||
    compareText(a.owner, b.owner) || compareText(a.payload, b.payload) || a.lease - b.lease;
}
