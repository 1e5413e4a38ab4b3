import { createLinkCounters, type LinkCounters } from "../network/rule.ts";
import type { ClientAction } from "./actions.ts";

export interface ClientCounters {
  applied: number;
  /** The number of applied actions that the registry or the client's connection confirmed. */
  confirmed: number;
  /** The longest time from an action being due to its confirmation. */
  slowestMs: number;
}

/** One process's counters for one step. */
export interface StepCounters {
  clients: Partial<Record<ClientAction["op"], ClientCounters>>;
  /** The longest time from an action being due to its being applied. */
  maxApplyMs: number;
  links: LinkCounters;
  /** The number of actions that could not be applied, by reason. */
  failures: Record<string, number>;
}

export function createClientCounters(): ClientCounters {
  return { applied: 0, confirmed: 0, slowestMs: 0 };
}

export function createStepCounters(): StepCounters {
  return { clients: {}, maxApplyMs: 0, links: createLinkCounters(), failures: {} };
}
