/** Calls `onReady` once, when every condition has been met. */
export class Readiness {
  #pendingCount = 0;

  constructor(readonly onReady: () => void) {}

  /** Returns an idempotent function that marks the new condition as met. */
  addCondition(): () => void {
    let isMet = false;
    this.#pendingCount++;
    return () => {
      if (!isMet && --this.#pendingCount === 0) this.onReady();
      isMet = true;
    };
  }
}
