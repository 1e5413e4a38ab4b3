import { z } from "zod";
import { InputError } from "../common/errors.ts";
import { formatCount } from "../common/format.ts";
import type { SearchSettings } from "../model/search_settings.ts";
import { bandwidth, duration, rate, share, size } from "../validation/quantities.ts";

/** `--vary scale` multiplies every group. */
export const SCALE = "scale";

const number = z.codec(z.unknown(), z.number(), { decode: Number, encode: (value) => value });

/** Values are multiples of `resolution`, and are round numbers in `base`. */
const UNITS = {
  count: { codec: number.refine(Number.isSafeInteger), resolution: 1, base: 10 },
  number: { codec: number, resolution: 0.001, base: 10 },
  ms: { codec: duration, resolution: 1, base: 10 },
  share: { codec: share, resolution: 0.0001, base: 10 },
  bytes: { codec: size, resolution: 1, base: 2 },
  perSecond: { codec: rate, resolution: 0.001, base: 10 },
  bytesPerSecond: { codec: bandwidth, resolution: 1, base: 2 },
};

export type Unit = keyof typeof UNITS;
type Rounding = { resolution: number; base: number };

/** The values that a search may try. It identifies each by its index in `values`. */
export interface Axis {
  unit: Unit;
  /** From the easiest to the hardest, which may be the smallest. */
  values: number[];
  /** Indexes of both ends, of `production`, and of each value at which the load has doubled. */
  probeIndexes: number[];
  production?: number;
}

export function createAxis(settings: Omit<SearchSettings, "repeat">): Axis {
  const { vary, precision } = settings;
  const unit = inferUnit(settings);
  const [from, to] = [settings.from, settings.to].map((text) => UNITS[unit].codec.parse(text));
  if (from === to) {
    throw new InputError(`--from and --to are both ${formatAxisValue(unit, to)}. Change one.`);
  }
  const sign = Math.sign(to - from);
  const production = parsePositiveValue(unit, settings.production);
  const isInRange = production !== undefined && (production - from) * (production - to) <= 0;
  if (settings.production !== undefined && !isInRange) {
    const range = `from ${settings.from} to ${settings.to}`;
    throw new InputError(`--production ${settings.production}: it must be a value ${range}.`);
  }
  const requiredValues = [from, to, production ?? to];
  // A scale factor needs no finer resolution than 0.01, which is also easier to read.
  const rounding = { ...UNITS[unit], ...vary === SCALE && { resolution: 0.01 } };
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  const roundValues = iterateRoundValues(low, high, precision, rounding);
  const values = [...new Set([...requiredValues, ...roundValues])].sort((a, b) => sign * (a - b));
  let lastProbeValue = from;
  const probeIndexes = values.flatMap((value, valueIndex) => {
    if (!requiredValues.includes(value) && (value / lastProbeValue) ** sign < 2) return [];
    lastProbeValue = value;
    return valueIndex;
  });
  return { unit, values, probeIndexes, production };
}

/** Encodes `value` in the syntax of a scenario file. */
export function encodeValue(unit: Unit, value: number): string | number {
  return z.encode(UNITS[unit].codec, value) as string | number;
}

/** Formats `value` for display, without rounding. */
export function formatAxisValue(unit: Unit, value: number): string {
  return unit === "count" ? formatCount(value) : String(encodeValue(unit, value));
}

function parsePositiveValue(unit: Unit, text: unknown): number | undefined {
  const { data } = UNITS[unit].codec.safeParse(text);
  return data !== undefined && data > 0 ? data : undefined;
}

function inferUnit({ vary, from, to }: Pick<SearchSettings, "vary" | "from" | "to">): Unit {
  const units: Unit[] = vary === SCALE ? ["number"] : Object.keys(UNITS) as Unit[];
  const findMatchingUnits = (option: string, text: unknown) => {
    const matchingUnits = units.filter((unit) => parsePositiveValue(unit, text) !== undefined);
    if (matchingUnits.length > 0) return matchingUnits;
    const examples = vary === SCALE ? "0.5 or 4" : "500, 2s, 25%, 64MB, 10/s or 10kB/s";
    throw new InputError(`${option} ${text}: it must be a value above 0, such as ${examples}.`);
  };
  const [fromUnits, toUnits] = [findMatchingUnits("--from", from), findMatchingUnits("--to", to)];
  const unit = fromUnits.find((unit) => toUnits.includes(unit));
  if (unit) return unit;
  throw new InputError(`--from ${from} and --to ${to} have different units. Give both one unit.`);
}

/** Yields round values between `low` and `high`, at most `precision` or one `resolution` apart. */
function* iterateRoundValues(low: number, high: number, precision: number, rounding: Rounding) {
  const { resolution, base } = rounding;
  for (let value = low;;) {
    const maxStep = value * precision;
    const power = base ** Math.floor(Math.log(maxStep) / Math.log(base) + 1e-9);
    const multiple = [5, 2].find((n) => n < base && n * power <= maxStep) ?? 1;
    const step = Math.max(resolution, multiple * power);
    value = Number(((Math.floor(value / step + 1e-9) + 1) * step).toPrecision(15));
    if (value >= high) return;
    yield value;
  }
}
