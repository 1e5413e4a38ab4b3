import type { Untimed } from "../history/records.ts";

/** Collects generator lag per source, so that one source's samples cannot dilute another's. */
export class LagRecorder {
  readonly #samples = new Map<string, number[]>();

  addSample(source: string, lagMs: number): void {
    this.#samples.getOrInsertComputed(source, () => []).push(Math.max(0, Math.round(lagMs)));
  }

  addStepSample(step: number, lagMs: number): void {
    this.addSample(`step ${step}`, lagMs);
  }

  takeRecords(): Untimed[] {
    const samples = [...this.#samples];
    this.#samples.clear();
    return samples.map(([source, ms]) => ({ type: "lag", source, ms }));
  }
}
