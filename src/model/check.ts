import { suggestName } from "../common/suggest.ts";
import type { Parsed } from "../validation/problem.ts";
import { DURATION, parseQuantity, SHARE } from "../validation/quantities.ts";

export const TIMED_MEASURES = [
  "discovery",
  "removal",
  "update",
  "dropout",
  "resurrection",
  "bootstrap",
  "staleness",
  "config",
] as const;
export type TimedMeasure = (typeof TIMED_MEASURES)[number];

export function getMeasureIndex(measure: TimedMeasure): number {
  // Faster than `indexOf`, which calls a V8 builtin.
  let index = 0;
  while (TIMED_MEASURES[index] !== measure) index++;
  return index;
}

export const PERCENTILES = { p50: 0.5, p90: 0.9, p99: 0.99, p999: 0.999, max: 1 };

export type Unit = "ms" | "seconds" | "count" | "share";
export type FilterKey = "step" | "consumers" | "providers" | "service" | "from" | "to";
export type Operator = keyof typeof COMPARATORS;

const COMPARATORS = {
  "<": (value: number, bound: number) => value < bound,
  "<=": (value: number, bound: number) => value <= bound,
  "==": (value: number, bound: number) => value === bound,
  ">=": (value: number, bound: number) => value >= bound,
  ">": (value: number, bound: number) => value > bound,
};

interface MetricDefinition {
  unit: Unit;
  filterKeys: readonly FilterKey[];
}

const BY_TIME = ["from", "to"] as const;
const BY_CONSUMER = ["consumers", "service"] as const;
const BY_CALL = [...BY_CONSUMER, ...BY_TIME] as const;
const BY_ANY = ["step", "providers", ...BY_CALL] as const;

const UNSUPPORTED_FILTERS: Partial<Record<TimedMeasure, FilterKey[]>> = {
  bootstrap: ["providers"],
  config: ["providers", "service"],
};

function defineTimedMetrics(measure: TimedMeasure): [string, MetricDefinition][] {
  const filterKeys = BY_ANY.filter((key) => !UNSUPPORTED_FILTERS[measure]?.includes(key));
  return ["count", "never", "cancelled", ...Object.keys(PERCENTILES)].map((statistic) => [
    `${measure}.${statistic}`,
    { unit: statistic in PERCENTILES ? "ms" : "count", filterKeys },
  ]);
}

function defineMetrics(names: string[], unit: Unit, filterKeys: MetricDefinition["filterKeys"]) {
  return names.map((name): [string, MetricDefinition] => [name, { unit, filterKeys }]);
}

/** The metrics that a gate can check. */
const METRICS = new Map<string, MetricDefinition>([
  ...TIMED_MEASURES.flatMap(defineTimedMetrics),
  ...defineMetrics(["ghost.seconds", "missing.seconds"], "seconds", BY_ANY),
  ...defineMetrics(["convergence"], "ms", ["providers", ...BY_CONSUMER]),
  ...defineMetrics(["calls.count", "calls.failed", "calls.retried"], "count", BY_CALL),
  ...defineMetrics(["calls.failedShare"], "share", BY_CALL),
  ...defineMetrics(["servers.deaths", "servers.elections"], "count", BY_TIME),
  ...defineMetrics(["servers.outstanding.max"], "count", BY_TIME),
  ...defineMetrics(["sessions.lost", "clients.failedRequests"], "count", BY_TIME),
  ...defineMetrics(["servers.unavailable.seconds", "servers.cpu.seconds"], "seconds", BY_TIME),
  ...defineMetrics(["lock.holds", "lock.overlaps"], "count", BY_TIME),
  ...defineMetrics(["lock.lostUpdates", "lock.refused"], "count", BY_TIME),
  // Every wait is cancelled when the timeline ends, so a gate on `never` could not fail.
  ...defineMetrics(["lock.wait.count", "lock.wait.cancelled"], "count", BY_TIME),
  ...defineMetrics(Object.keys(PERCENTILES).map((key) => `lock.wait.${key}`), "ms", BY_TIME),
]);

/** `<measure>.<statistic> <operator> <value>`, such as `discovery.p99 < 3s`. */
export interface Check extends MetricDefinition {
  /** The metric: `<measure>.<statistic>`. */
  name: string;
  measure: string;
  statistic: string;
  operator: Operator;
  /** In `unit`. */
  bound: number;
}

export function tryParseCheck(text: string): Parsed<Check> {
  const [, name, operator, boundText] =
    /^\s*([\w.]+)\s*(<=|>=|==|<|>)\s*([^<>=\s].*)$/.exec(text) ?? [];
  if (name === undefined) {
    const hint = 'Write it as in "discovery.p99 < 3s", with <, <=, ==, >= or >.';
    return { problem: `is not a check: "${text}". ${hint}` };
  }
  const metric = METRICS.get(name);
  const [measure, ...rest] = name.split(".");
  if (!metric) {
    return { problem: `checks "${name}", which is not a metric. ${suggestMetric(name, measure)}` };
  }
  const bound = parseBound(metric.unit, boundText.trim());
  if ("problem" in bound) return { problem: `has an invalid bound, which ${bound.problem}` };
  const names = { name, measure, statistic: rest.join(".") };
  return { value: { ...metric, ...names, operator: operator as Operator, bound: bound.value } };
}

/** Parses the check of a validated gate. */
export function parseCheck(text: string): Check {
  const parsed = tryParseCheck(text);
  if ("problem" in parsed) throw new Error(`A gate ${parsed.problem}`);
  return parsed.value;
}

function suggestMetric(name: string, measure: string): string {
  const byMeasure = Map.groupBy(METRICS.keys(), (known) => known.split(".")[0]);
  const siblings = byMeasure.get(measure);
  return siblings ? suggestName(name, siblings) : suggestName(measure, [...byMeasure.keys()]);
}

function parseBound(unit: Unit, text: string): Parsed<number> {
  if (/^\d[\d_]*(?:\.\d+)?$/.test(text)) {
    const value = Number(text.replaceAll("_", ""));
    // A share of 1 or more could be meant as a percentage, so it needs a unit.
    if (unit === "count" || unit === "seconds" || unit === "share" && value < 1) return { value };
  }
  if (unit === "count") return { problem: `must be a plain number, such as 0, not "${text}".` };
  const parsed = parseQuantity(unit === "share" ? SHARE : DURATION, text);
  return unit === "seconds" && "value" in parsed ? { value: parsed.value / 1000 } : parsed;
}

export function isCheckSatisfied({ operator, bound }: Check, value: number): boolean {
  return COMPARATORS[operator](value, bound);
}

export function isUpperBound({ operator, bound }: Check): boolean {
  return operator.startsWith("<") || (operator === "==" && bound === 0);
}
