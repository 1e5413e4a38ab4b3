import parseDuration from "parse-duration";
import { z } from "zod";
import { LIMITS } from "./limits.ts";
import type { Parsed } from "./problem.ts";

const NUMBER = String.raw`(?:\d[\d_]*(?:\.\d+)?|\.\d+)`;
const TIME_UNIT = "(?:ms|s|sec|secs|seconds?|m|min|mins|minutes?|h|hours?)";
const SIZE = `${NUMBER} ?(?:B|[kKMG]i?B)`;

/** A number that is written with a unit. */
export interface Quantity {
  /** Completes the error message "must be ...". */
  expected: string;
  /** Likely spellings of a number that lacks its unit. */
  suggestUnits(unitless: string): string[];
  pattern: RegExp;
  /** `undefined` if the value is out of range. */
  parse(text: string): number | undefined;
  format(value: number): string;
}

function parseNumber(text: string): number {
  return parseFloat(text.replaceAll("_", ""));
}

function parseSize(text: string): number {
  const exponent = ["k", "m", "g"].findIndex((prefix) => text.toLowerCase().includes(prefix)) + 1;
  return Math.floor(parseNumber(text) * 1024 ** exponent);
}

function formatSize(size: number): string {
  const unit = ["GB", "MB", "kB"].find((unit) => size % parseSize(`1${unit}`) === 0);
  return size > 0 && unit ? `${size / parseSize(`1${unit}`)}${unit}` : `${size}B`;
}

function parseMs(text: string): number {
  return parseDuration(text) ?? NaN;
}

function filterByRange(value: number, min: number, max: number): number | undefined {
  return value >= min && value <= max ? value : undefined;
}

/** `3s 5s` and `30s 1m` are two durations, which `parseDuration` would add up. */
function hasDescendingUnits(text: string): boolean {
  const unitsMs = (text.match(/[a-z]+/g) ?? []).map((unit) => parseMs(`1${unit}`));
  return unitsMs.every((unitMs, index) => index === 0 || unitMs < unitsMs[index - 1]);
}

export const DURATION: Quantity = {
  expected: "a duration of up to a week, such as 500ms, 4s or 1m30s",
  suggestUnits: (unitless) => [`${unitless}s`, `${unitless}ms`],
  pattern: new RegExp(`^(?:0|(?:${NUMBER} ?${TIME_UNIT} ?)+)$`),
  // Rounded, because 1.1 * 1000 is not 1100 in floating point.
  parse: (text) =>
    hasDescendingUnits(text)
      ? filterByRange(Math.round(parseMs(text) * 1000) / 1000, 0, LIMITS.durationMs)
      : undefined,
  format: (ms) => ms % 1000 === 0 ? `${ms / 1000}s` : `${ms}ms`,
};

const SIGNED_DURATION: Quantity = {
  expected: "a duration of up to a week either way, such as 30s or -5m",
  suggestUnits: DURATION.suggestUnits,
  pattern: new RegExp(`^(?:[+-] ?)?${DURATION.pattern.source.slice(1)}`),
  parse(text) {
    const ms = DURATION.parse(text.replace(/^[+-] ?/, ""));
    return ms && text.startsWith("-") ? -ms : ms;
  },
  format: DURATION.format,
};

export const SHARE: Quantity = {
  expected: "a share from 0% to 100%, such as 25%",
  suggestUnits: (unitless) => [
    ...Number(unitless) <= 1 ? [SHARE.format(Number(unitless))] : [],
    `${unitless}%`,
  ],
  pattern: new RegExp(`^${NUMBER} ?%$`),
  parse: (text) => filterByRange(Number((parseNumber(text) / 100).toPrecision(12)), 0, 1),
  format: (share) => `${Number((share * 100).toPrecision(12))}%`,
};

const BYTES: Quantity = {
  expected: "a size such as 200B, 1kB or 256MB",
  suggestUnits: (unitless) => [`${unitless}B`, `${unitless}kB`, `${unitless}MB`],
  pattern: new RegExp(`^(?:0|${SIZE})$`),
  parse: parseSize,
  format: formatSize,
};

const RATE: Quantity = {
  expected: "a rate above 0 and up to 100000/s, such as 10/s or 30/m",
  suggestUnits: (unitless) => [`${unitless}/s`],
  pattern: new RegExp(`^${NUMBER} ?/ ?${TIME_UNIT}$`),
  parse: (text) =>
    filterByRange(parseNumber(text) * 1000 / parseMs(`1${text.split("/")[1]}`), 1e-6, 100_000),
  format: (perSecond) => `${perSecond}/s`,
};

const BANDWIDTH: Quantity = {
  expected: "a bandwidth above 0, such as 10kB/s",
  suggestUnits: (unitless) => [`${unitless}kB/s`],
  pattern: new RegExp(`^${SIZE} ?/ ?s$`),
  parse: (text) => filterByRange(parseSize(text.split("/")[0].trim()), 1, Infinity),
  format: (perSecond) => `${formatSize(perSecond)}/s`,
};

export function parseQuantity(quantity: Quantity, input: unknown): Parsed<number> {
  const text = typeof input === "object" ? "" : String(input).trim().replace(/\s+/g, " ");
  const value = text.length < 100 && quantity.pattern.test(text) ? quantity.parse(text) : undefined;
  if (value !== undefined) return { value };
  if (/^[\d.]+$/.test(quantity === SIGNED_DURATION ? text.replace("-", "") : text)) {
    const choices = quantity.suggestUnits(text).join(" or ");
    return { problem: `has no unit: it must be ${quantity.expected}. Did you mean ${choices}?` };
  }
  return { problem: `must be ${quantity.expected}, not ${JSON.stringify(input)}.` };
}

function createQuantitySchema(quantity: Quantity) {
  const inputSchema = z.unknown().meta({
    description: `Must be ${quantity.expected}.`,
    anyOf: [{ type: "string", pattern: quantity.pattern.source }, { const: 0 }],
  });
  return z.codec(inputSchema, z.number(), {
    decode(input, context) {
      const parsed = parseQuantity(quantity, input);
      if ("value" in parsed) return parsed.value;
      const message = input === undefined
        ? `is missing. Add ${quantity.expected}.`
        : parsed.problem;
      context.issues.push({ code: "custom", input, message });
      return z.NEVER;
    },
    encode: quantity.format,
  });
}

/** In milliseconds. */
export const duration = createQuantitySchema(DURATION);
export const positiveDuration = duration.refine(
  (ms) => ms > 0,
  "must be longer than 0s. Raise it.",
);
export const wholeSeconds = positiveDuration.refine((ms) => ms % 1000 === 0, {
  error: ({ input }) => `must be whole seconds, as the servers store it, not ${input}ms. Round it.`,
});
export const periodOrNever = z.union([
  z.literal("never"),
  duration.refine((ms) => ms > 0, "must be longer than 0s. To disable it, write never."),
]);
/** In milliseconds. It may be negative. */
export const signedDuration = createQuantitySchema(SIGNED_DURATION);
/** From 0 to 1, and never 0. */
export const share = createQuantitySchema(SHARE)
  .refine((value) => value > 0, "must be more than 0%. Raise it.");
/** In bytes. 1kB is 1,024 bytes. */
export const size = createQuantitySchema(BYTES);
/** In events per second. */
export const rate = createQuantitySchema(RATE);
/** In bytes per second. */
export const bandwidth = createQuantitySchema(BANDWIDTH);
