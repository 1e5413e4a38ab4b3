import { z } from "zod";
import { formatMs } from "../common/format.ts";
import { addProblem, createOneOrMoreSchema, name } from "../validation/names.ts";
import { duration, positiveDuration, rate } from "../validation/quantities.ts";
import { type FilterKey, parseCheck, tryParseCheck } from "./check.ts";

const check = z.string().superRefine((text, context) => {
  const parsed = tryParseCheck(text);
  if ("problem" in parsed) context.addIssue({ code: "custom", message: parsed.problem });
}).describe("<metric> <operator> <value>, such as discovery.p99 < 3s");

export const FILTER_KEYS: FilterKey[] = ["step", "consumers", "providers", "service", "from", "to"];

const filteredGate = z.strictObject({
  check,
  name: name.optional().describe("Identifies the gate in the expect of a control."),
  step: z.union([z.string(), z.int().min(0)]).optional().describe("A step's name, or its index."),
  consumers: createOneOrMoreSchema(z.string()).optional(),
  providers: createOneOrMoreSchema(z.string()).optional(),
  service: createOneOrMoreSchema(z.string()).optional(),
  from: duration.optional(),
  to: duration.optional(),
  per: z.enum(["consumer", "service", "step"]).optional()
    .describe("Evaluates the gate for each of these, and reports the worst."),
}).superRefine((gate, context) => {
  const parsed = tryParseCheck(gate.check);
  if ("problem" in parsed) return;
  const { name, filterKeys } = parsed.value;
  const rule = `takes only ${filterKeys.join(", ")}`;
  const message = `does not apply to ${name}, which ${rule}. Remove it.`;
  for (const key of FILTER_KEYS) {
    if (key in gate && !filterKeys.includes(key)) addProblem(context, key, message);
  }
  if (gate.per && !filterKeys.includes(gate.per === "consumer" ? "consumers" : gate.per)) {
    addProblem(context, "per", message);
  }
  if (gate.to !== undefined && gate.to <= (gate.from ?? 0)) {
    const rule = `must be later than "from" (${formatMs(gate.from ?? 0)})`;
    addProblem(context, "to", `is ${formatMs(gate.to)}, but ${rule}. Raise it.`);
  }
});

export const gateSchema = z.union([check, filteredGate]);
export type Gate = z.output<typeof filteredGate>;

/** The keys of a scenario that determine how a run is evaluated. */
export const rulesShape = {
  gates: z.array(gateSchema).max(1000).default([]),
  calls: z.strictObject({
    rate: rate.prefault("10/s").describe("The rate of modelled calls per subscription."),
    retries: z.int().min(0).max(100).default(1),
  }).prefault({}),
  maxLag: positiveDuration.prefault("500ms")
    .describe("The run is invalid if generator.lag.p99 is above this."),
};

export const rulesSchema = z.object(rulesShape);
export type Rules = z.output<typeof rulesSchema>;

export function encodeRules(rules: Rules): z.input<typeof rulesSchema> {
  return z.encode(rulesSchema, rules);
}

export function toGate(gate: Gate | string): Gate {
  return typeof gate === "string" ? { check: gate } : gate;
}

export function getMetricName({ check }: Gate): string {
  return parseCheck(check).name;
}

export function isUnfiltered(gate: Gate): boolean {
  return FILTER_KEYS.every((key) => gate[key] === undefined);
}

/** The default gates, less those that an unfiltered gate in `gates` replaces. */
export function listImplicitGates(gates: Gate[], usesExistingCluster: boolean): Gate[] {
  const replacedMetrics = gates.filter(isUnfiltered).map(getMetricName);
  // An existing cluster's processes are not monitored, so `servers.deaths` could not fail there.
  return ["staleness.never == 0", ...usesExistingCluster ? [] : ["servers.deaths == 0"]]
    .map(toGate).filter((gate) => !replacedMetrics.includes(getMetricName(gate)));
}

export function hasGateOn(gates: Rules["gates"], measure: "servers" | "lock"): boolean {
  return gates.some((gate) => toGate(gate).check.includes(`${measure}.`));
}
