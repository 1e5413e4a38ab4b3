import type { View } from "./view.ts";

/** Revisions by provider id. It is never modified, so that many consumers can share it. */
export type ProviderList = ReadonlyMap<number, number>;

export const NO_PROVIDERS: ProviderList = new Map();

interface Transition {
  changed: [id: number, revision: number][];
  removed: number[];
}

/** By previous list, then by next list. */
const transitions = new WeakMap<ProviderList, WeakMap<ProviderList, Transition>>();

/**
 * Changes `view`, which must equal `previous`, to `next`. The lists are compared once for all
 * consumers, so the cost for each follows the number of changes, not the size of the service.
 */
export function applyTransition(view: View, previous: ProviderList, next: ProviderList): void {
  if (previous === next) return;
  const { changed, removed } = transitions.getOrInsertComputed(previous, () => new WeakMap())
    .getOrInsertComputed(next, () => computeTransition(previous, next));
  for (const [id, revision] of changed) view.set(id, revision);
  for (const id of removed) view.delete(id);
}

function computeTransition(previous: ProviderList, next: ProviderList): Transition {
  const transition: Transition = { changed: [], removed: [] };
  next.forEach((revision, id) =>
    previous.get(id) === revision || transition.changed.push([id, revision])
  );
  previous.forEach((_, id) => next.has(id) || transition.removed.push(id));
  return transition;
}
