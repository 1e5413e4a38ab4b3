import { toArray } from "../../common/collections.ts";
import { addMs } from "../../common/time.ts";
import type { StepHeader } from "../../history/records.ts";
import type { Gate } from "../../model/rules.ts";
import type { CallBatch } from "../metrics/calls.ts";
import type { Observer, SampleContext } from "../tracking/model.ts";
import { isInWindow, isOverlapping, type Window } from "../window.ts";

function createNameFilter(names: string | string[] | undefined): (name?: string) => boolean {
  const set = new Set<string | undefined>(toArray(names));
  return names === undefined ? () => true : (name) => set.has(name);
}

/** Selects the samples and calls that a gate evaluates. Times are in history time. */
export class GateFilter implements Window {
  readonly from: number;
  readonly to: number;
  readonly step?: number;
  /** If `step` is a server or network fault: from its start to its last heal. */
  readonly faultWindow?: Window;
  readonly #anyProvider: boolean;
  readonly hasConsumers: (group?: string) => boolean;
  readonly hasProviders: (group?: string) => boolean;
  readonly hasService: (name?: string) => boolean;

  constructor(gate: Gate, begin: number, steps: StepHeader[]) {
    this.from = addMs(begin, gate.from ?? 0);
    this.to = addMs(begin, gate.to ?? Infinity);
    if (gate.step !== undefined) {
      const named = steps.findIndex(({ name }) => name === String(gate.step));
      this.step = named >= 0 ? named : Number(gate.step);
      const { at, until } = steps[this.step] ?? {};
      if (until !== undefined) {
        this.faultWindow = { from: addMs(begin, at), to: addMs(begin, until ?? Infinity) };
      }
    }
    this.#anyProvider = gate.providers === undefined;
    this.hasConsumers = createNameFilter(gate.consumers);
    this.hasProviders = createNameFilter(gate.providers);
    this.hasService = createNameFilter(gate.service);
  }

  hasObserver({ group, service }: Observer): boolean {
    return this.hasConsumers(group) && this.hasService(service.name);
  }

  /** Like `countCalls`, this assumes that `hasObserver` is true for the subscription. */
  covers(context: SampleContext, by: "opening" | "overlap"): boolean {
    const { provider, steps, from, to } = context;
    if (!(by === "overlap" ? isOverlapping(this, context) : isInWindow(this, from))) return false;
    if (!this.#anyProvider && !this.hasProviders(provider?.group)) return false;
    if (this.step === undefined || steps.includes(this.step)) return true;
    // A fault on the network or a server mostly prolongs the differences that other steps open.
    return by === "overlap" && this.faultWindow !== undefined &&
      from <= this.faultWindow.to && to > this.faultWindow.from;
  }

  countCalls(batch: CallBatch): number {
    return countCallsBefore(batch, this.to) - countCallsBefore(batch, this.from);
  }
}

function countCallsBefore({ firstAt, intervalMs, count }: CallBatch, t: number): number {
  return Math.min(count, Math.max(0, Math.ceil((t - firstAt) / intervalMs)));
}
