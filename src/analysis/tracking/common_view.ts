export function computeGcd(a: number, b: number): number {
  while (b !== 0) {
    const remainder = a % b;
    a = b;
    b = remainder;
  }
  return a;
}

/** The sum of some providers' weights. */
export class WeightSum {
  /** The number of weights above 0. */
  size = 0;
  total = 0;
  /** The greatest common divisor. */
  unit = 0;
  /** A multiple of `unit`. Most weights equal it, which saves the divisions of `computeGcd`. */
  #lastWeight = 0;

  reset(to?: WeightSum): void {
    this.size = to?.size ?? 0;
    this.total = to?.total ?? 0;
    this.unit = to?.unit ?? 0;
    this.#lastWeight = to ? to.#lastWeight : 0;
  }

  add(weight: number): void {
    if (weight === 0) return;
    this.size++;
    this.total += weight;
    if (weight === this.#lastWeight) return;
    this.#lastWeight = weight;
    this.unit = computeGcd(weight, this.unit);
  }
}

const DIVERGENT = -1;

/** The fields of a provider that `CommonView` reads. */
interface ProviderFields {
  index: number;
  up: boolean;
  revision: number;
  weight: number;
  listed: number[];
  differenceCount: number;
  irregular: boolean;
}

/** A provider on which views may differ. Its fields are copied, to save a dereference per view. */
interface DivergentProvider<Provider>
  extends Pick<ProviderFields, "listed" | "revision" | "up" | "weight"> {
  /** The sum of the common weights that precede it. */
  weightBefore: number;
  provider: Provider;
}

/**
 * The entries that all views of a service share, so that a view need only scan `divergent`. The sum
 * covers the providers that are up, and current in every view.
 */
export class CommonView<Provider extends ProviderFields> extends WeightSum {
  divergent: DivergentProvider<Provider>[] = [];
  /** By provider index, so that `refresh` need not read each provider. */
  readonly #commonWeights: number[] = [];
  #isCurrent = false;

  /** Call when a provider or its index changes, or when a view may have diverged on it. */
  invalidate({ index }: Provider): void {
    this.#commonWeights[index] = DIVERGENT;
    this.#isCurrent = false;
  }

  refresh(providers: Provider[]): void {
    if (this.#isCurrent) return;
    this.#isCurrent = true;
    const commonWeights = this.#commonWeights;
    this.reset();
    this.divergent = [];
    for (let index = 0; index < providers.length; index++) {
      if (commonWeights[index] === DIVERGENT) {
        const provider = providers[index];
        const { listed, revision, up, weight } = provider;
        if (provider.differenceCount > 0 || provider.irregular) {
          const weightBefore = this.total;
          this.divergent.push({ listed, revision, up, weight, weightBefore, provider });
          continue;
        }
        commonWeights[index] = up ? weight : 0;
      }
      this.add(commonWeights[index]);
    }
  }
}
