import { range } from "../common/collections.ts";
import type { ServerOperation, ServerSelection } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import { isAlive, isRunning, type Planner } from "../schedule/planner.ts";
import type { Eligibility, Selector, StepExecution } from "../schedule/step_execution.ts";
import { createProof, type Evidence, formatClientClause, getSpreadBounds } from "./fault.ts";

export const REGISTRANT_KINDS: Group["kind"][] = ["providers", "contenders"];
export const RUNNING_CLIENTS: Eligibility = { clients: isRunning, stateLabel: "running" };
export const RUNNING: Eligibility = { ...RUNNING_CLIENTS, servers: ["running"] };
export const RUNNING_OR_PAUSED: Eligibility = {
  clients: isAlive,
  stateLabel: "running",
  servers: ["running", "paused"],
};
export const RUNNING_PROVIDERS: Eligibility = {
  clients: isRunning,
  kinds: ["providers"],
  stateLabel: "a running provider",
};

/** The operation on a server that reverts each step. */
const HEAL_OPS = { start: "stop", stop: "start", crash: "start", pause: "resume" } as const;

interface Step<Do = string> extends Selector {
  do: Do;
  over?: number;
  for?: number;
  drain?: number;
  how?: "stop" | "crash";
}

type ServerStep = Step<keyof typeof HEAL_OPS>;

/** The bounds of a step that takes each member out of service until it heals. */
export function getOutageBounds(step: Step) {
  const maxDurationMs = (step.over ?? 0) + (step.for ?? Infinity);
  return { ...getSpreadBounds(step), maxDurationMs, removesMembers: true };
}

/** Applies `step` to each server of `selection`, and heals the same servers. */
export function planServers(planner: Planner, step: ServerStep, selection?: ServerSelection): void {
  if (!selection) return;
  planner.enqueueSpread(range(selection.size), step.over, (rank) => {
    const emit = (op: ServerOperation["op"]) => planner.emit({ on: "server", op, selection, rank });
    emit(step.do);
    planner.enqueueHeal(step.for, () => emit(HEAL_OPS[step.do]));
  });
}

export function validateDrain({ drain, how }: Step, groups: number[], execution: StepExecution) {
  if (!drain) return;
  if (how === "crash") execution.noteUnusedKey("drain", "on a crash");
  if (groups.some((index) => execution.planner.scenario.groups[index].kind === "providers")) return;
  execution.reject("drain", "applies only to providers. Remove it.");
}

/** Plans a stop or a crash, which heals by starting again on the same address. */
export function planTermination(step: Step<"stop" | "crash">, execution: StepExecution): void {
  const { planner } = execution;
  const [eligibility, isEligible] = step.do === "stop"
    ? [RUNNING, isRunning]
    : [RUNNING_OR_PAUSED, isAlive];
  const { members, groups, servers } = execution.selectTargets(step, eligibility);
  validateDrain(step, groups, execution);
  planner.enqueueForEligible(members, step.over, isEligible, ({ incarnation }) => {
    planner.endIncarnation(incarnation, step.do, step.drain);
    planner.enqueueHeal(step.for, () => planner.startSuccessor(incarnation));
  });
  planServers(planner, step, servers);
}

export function proveLifecycle({ clients: { stop, crash, start } }: Evidence) {
  // Some registries never close a crashed client's connection, so a count of 0 is omitted.
  const closed = crash?.confirmed ? "the servers closed the connections of {client}" : undefined;
  return createProof(
    formatClientClause(stop, "client", "stopped", "the registry confirmed {shutdown}"),
    formatClientClause(crash, "client", "crashed", closed),
    formatClientClause(start, "client", "started", "the registry accepted {client}"),
  );
}
