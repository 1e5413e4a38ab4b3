import type { z } from "zod";
import { formatCount, formatCountWithNoun, formatMs } from "../common/format.ts";
import type { Capability, RegistryDriver } from "../driver/registry_driver.ts";
import type { ClientAction } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import type { ClientCounters } from "../model/step_counters.ts";
import type { LinkCounters } from "../network/rule.ts";
import type { StepExecution } from "../schedule/step_execution.ts";

/** The counters that a run collected for one step. The run describes server actions itself. */
export interface Evidence {
  clients: Partial<Record<ClientAction["op"], ClientCounters & { planned: number }>>;
  links: LinkCounters;
  /** Whether the step separated a consumer from a provider that it watches. */
  callsCut: boolean;
  /** The longest time from a client action being due to its being applied. */
  maxApplyMs: number;
}

export interface Proof {
  text: string;
  /** Set if the evidence shows that the step had no effect. */
  vacuous?: boolean;
}

/**
 * Bounds on one execution of a step, by which an oversized timeline is rejected before planning.
 * Too loose a bound only delays that error. Too tight a bound rejects a valid scenario.
 */
export interface StepBounds {
  /** The minimum number of tasks that `plan` enqueues, heals excluded. */
  minTaskCount: number | "per-member";
  /** Set if each member, or else the execution, has a heal: the minimum delay before it. */
  minHealDelayMs?: number;
  /** The maximum time until the last action; infinite if removed members may never run again. */
  maxDurationMs: number;
  /** Whether the step stops, crashes or pauses its members. */
  removesMembers?: boolean;
  /** The kinds of group that the step applies to. Default: all. */
  kinds?: Group["kind"][];
}

/** One kind of step: its keys, its actions, and the proof that they took effect. */
export interface Fault<Schema extends z.ZodType = z.ZodType> {
  schema: Schema;
  requiredCapability?: Capability;
  /** `memberCount` is the total size of the groups that the step names. */
  getBounds(step: z.output<Schema>, memberCount: number, driver: RegistryDriver): StepBounds;
  plan(step: z.output<Schema>, execution: StepExecution): void;
  prove(evidence: Evidence): Proof;
}

export function defineFault<Schema extends z.ZodType>(fault: Fault<Schema>): Fault<Schema> {
  return fault;
}

/** The bounds of a step that acts once on each member, spread across `over`. */
export function getSpreadBounds(step: { over?: number; for?: number }): StepBounds {
  return { minTaskCount: "per-member", minHealDelayMs: step.for, maxDurationMs: step.over ?? 0 };
}

/**
 * Formats `counters` as in "20 of 20 clients stopped, and the registry confirmed 20 shutdowns
 * within 5 ms", where `confirmation` is "the registry confirmed {shutdown}". Returns "" if
 * `counters` is undefined.
 */
export function formatClientClause(
  counters: Evidence["clients"]["start"],
  noun: string,
  verb: string,
  confirmation?: string,
): string {
  if (!counters) return "";
  const { applied, planned, confirmed, slowestMs } = counters;
  const appliedText = `${formatCount(applied)} of ${formatCountWithNoun(planned, noun)} ${verb}`;
  if (!confirmation) return appliedText;
  const latencyText = confirmed > 0 ? ` within ${formatMs(slowestMs)}` : "";
  const text = confirmation.replace(/\{(\w+)\}/, (_, unit) => formatCountWithNoun(confirmed, unit));
  return `${appliedText}, and ${text}${latencyText}`;
}

/** Appends to `clause` the time that the servers took to apply an admin client's request. */
export function proveAdminRequest(clause: string, { maxApplyMs }: Evidence): Proof {
  const applyText = maxApplyMs > 0
    ? `the servers applied each request within ${formatMs(maxApplyMs)}`
    : "";
  return createProof(clause, applyText);
}

/** Joins the non-empty `clauses`. */
export function createProof(...clauses: string[]): Proof {
  return { text: clauses.filter(Boolean).join("; ") };
}
