import { z } from "zod";
import { range } from "../common/collections.ts";
import { formatBytes, formatCountWithNoun } from "../common/format.ts";
import { findServerIndexes } from "../driver/server_descriptors.ts";
import type { PlannedBoundary, Side } from "../model/actions.ts";
import type { Direction, Effect, LinkCounters } from "../network/rule.ts";
import { isAlive } from "../schedule/planner.ts";
import type { Eligibility, Selector, StepExecution, Targets } from "../schedule/step_execution.ts";
import { addProblem } from "../validation/names.ts";
import { createProof, type Fault, getSpreadBounds, type Proof } from "./fault.ts";
import { healDelay, over, who } from "./fields.ts";

/** `over` moves clients across the boundary in at most this many batches. */
const MAX_BATCHES = 100;

/** Members that start later inherit the fault. */
const ANY_TARGET: Eligibility = {
  clients: () => true,
  stateLabel: "in the fleet",
  servers: ["running", "paused", "down"],
};
const ANY_LIVE_TARGET: Eligibility = { ...ANY_TARGET, clients: isAlive, stateLabel: "running" };

/** The keys that define the boundary of a network step. */
export const boundaryFields = {
  who: who.optional(),
  sides: z.array(who).min(2).optional()
    .describe("Applies between these sides. Unlisted nodes are not affected."),
  over,
};

/** The keys of a step that keeps an effect on the links until it heals. */
export const effectFields = {
  ...boundaryFields,
  direction: z.enum(["both", "inbound", "outbound"]).default("both")
    .describe('Relative to "who", or to the first side.'),
  for: healDelay,
};

interface NetworkStep extends Selector {
  sides?: (string | string[])[];
  over?: number;
  for?: number;
  direction?: Direction;
  cuts?: "registry" | "all";
  heal?: "release" | "reset";
}

function validateBoundary(step: NetworkStep, context: z.RefinementCtx): void {
  if (!step.sides) {
    if (!step.who) addProblem(context, "who", 'is missing. Add "who" or "sides".');
    return;
  }
  for (const key of ["who", "count", "share", "over"] as const) {
    if (key in step) addProblem(context, key, 'cannot be combined with "sides". Remove it.');
  }
}

/** Like `defineFault`, for a step with `boundaryFields`. Adds their validation and the bounds. */
export function defineNetworkFault<Schema extends z.ZodType<NetworkStep>>(
  fault: Omit<Fault<Schema>, "getBounds">,
): Fault<Schema> {
  const getBounds = (step: NetworkStep) => ({ ...getSpreadBounds(step), minTaskCount: 0 });
  return { ...fault, schema: fault.schema.superRefine(validateBoundary), getBounds };
}

/** Calls `onBoundary` at the time of each batch, with that batch's boundary. */
export function planBoundaries(
  step: NetworkStep,
  execution: StepExecution,
  onBoundary: (boundary: PlannedBoundary) => void,
): void {
  const { direction = "both" } = step;
  if (step.sides) return onBoundary({ sides: selectSides(step, execution), direction });

  const eligibility = (step.count ?? step.share) ? ANY_LIVE_TARGET : ANY_TARGET;
  const side = toSide(execution.selectTargets(step, eligibility));
  if (!step.over) return onBoundary({ sides: [side], restWithout: [], direction });
  if (side.servers) execution.reject("over", "applies only to clients. Use one step per server.");
  const { slots } = side;
  const batchCount = Math.min(MAX_BATCHES, slots.length);
  execution.planner.enqueueSpread(range(batchCount), step.over, (batchIndex) => {
    const sides = [{ slots: slots.filter((_, i) => i % batchCount === batchIndex) }];
    onBoundary({ sides, restWithout: slots, direction });
  });
}

function toSide({ members, servers }: Targets): Side {
  return { slots: members.map(({ slot }) => slot), servers };
}

function selectSides(step: NetworkStep, execution: StepExecution): Side[] {
  const { sides: selectors = [], cuts } = step;
  const sides = selectors.map((who) =>
    toSide(execution.selectTargets({ who }, ANY_TARGET, "sides"))
  );
  const names = sides.flatMap(({ servers }) => servers?.names ?? []);
  const listed = [...names, ...sides.flatMap(({ slots }) => slots)];
  if (new Set(listed).size < listed.length) {
    execution.reject("sides", "has a group or server on two sides. List each only once.");
  }
  // A server that two sides match belongs to the first.
  const { serverDescriptors } = execution.planner.scenario;
  const getTier = (name: string) =>
    serverDescriptors[findServerIndexes(serverDescriptors, name)[0] ?? 0].tier;
  for (const [index, { servers }] of sides.entries()) {
    const laterNames = sides.slice(index + 1).flatMap(({ servers }) => servers?.names ?? []);
    const laterTiers = laterNames.map(getTier);
    const tier = servers?.names.find((name) => laterTiers.includes(name));
    if (!tier) continue;
    execution.reject("sides", `has "${tier}" before a side that it would empty. Put it last.`);
  }
  if (cuts !== "all" && !sides.some(({ servers }) => servers)) {
    execution.reject("sides", "has no server, so no registry traffic crosses it. Add one.");
  }
  return sides;
}

/** Plans an effect that stays on the links until the step heals. */
export function planEffect(step: NetworkStep, execution: StepExecution, effect: Effect): void {
  const { planner } = execution;
  planBoundaries(step, execution, (boundary) => {
    const rule = planner.allocateId();
    const cutsCalls = step.cuts === "all";
    planner.emit({ on: "network", op: "impose", rule, boundary, effect, cutsCalls });
    planner.enqueueHeal(step.for, () => {
      planner.emit({ on: "network", op: "lift", rule, reset: step.heal === "reset" });
    });
  });
}

/** As in "held 2,400 bytes on 200 connections and 35 connection attempts". */
export function proveEffect(verb: string, links: LinkCounters, datagramVerb = verb): Proof {
  const { bytes, connections, attempts, flows, datagrams } = links;
  if (connections + attempts + flows === 0) {
    return { text: "no connection crossed it", vacuous: true };
  }
  const streamTexts = [
    connections + bytes &&
    `${formatBytes(bytes)} on ${formatCountWithNoun(connections, "connection")}`,
    attempts && formatCountWithNoun(attempts, "connection attempt"),
  ].filter(Boolean);
  const datagramText = formatCountWithNoun(datagrams, "datagram");
  return createProof(
    streamTexts.length > 0 ? `${verb} ${streamTexts.join(" and ")}` : "",
    flows > 0 ? `${datagramVerb} ${datagramText} on ${formatCountWithNoun(flows, "UDP flow")}` : "",
  );
}
