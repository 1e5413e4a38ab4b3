import type { Random } from "../../src/common/random.ts";

export class Sampler {
  constructor(readonly random: Random) {}

  pick<T>(...choices: T[]): T {
    return choices[Math.floor(this.random() * choices.length)];
  }

  pickDuration(low: number, high: number): string {
    return `${Math.round(low + this.random() * (high - low))}ms`;
  }
}
