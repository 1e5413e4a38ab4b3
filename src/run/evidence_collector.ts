import { formatCount } from "../common/format.ts";
import type { Evidence } from "../faults/fault.ts";
import { getFault } from "../faults/mod.ts";
import type { RecordOf, Untimed } from "../history/records.ts";
import {
  createClientCounters,
  createStepCounters,
  type StepCounters,
} from "../model/step_counters.ts";
import type { Plan } from "../scenario/load.ts";

const MAX_OBSERVATIONS = 10;

interface StepEvidence extends Evidence {
  /** The due time of the action behind each observation. */
  observations: Map<string, number>;
  failures: Map<string, number>;
}

/** Collects each step's observed effects from all processes, and compares them with the plan. */
export class EvidenceCollector {
  readonly #steps: StepEvidence[];

  constructor(readonly plan: Plan) {
    this.#steps = plan.scenario.timeline.map(() => ({
      ...createStepCounters(),
      clients: {},
      callsCut: false,
      observations: new Map(),
      failures: new Map(),
    }));
    for (const action of plan.schedule.timeline) {
      const stepEvidence = this.#steps[action.step!];
      if (action.op === "unreachable") stepEvidence.callsCut = true;
      if (action.on !== "client") continue;
      (stepEvidence.clients[action.op] ??= { ...createClientCounters(), planned: 0 }).planned++;
    }
  }

  addObservation(step: number, at: number, observation: string): void {
    this.#steps[step].observations.getOrInsert(observation, at);
  }

  addFailure(step: number, reason: string, count = 1): void {
    const { failures } = this.#steps[step];
    failures.set(reason, (failures.get(reason) ?? 0) + count);
  }

  addCounters(step: number, counters: StepCounters): void {
    const stepEvidence = this.#steps[step];
    const { clients, links } = stepEvidence;
    stepEvidence.maxApplyMs = Math.max(stepEvidence.maxApplyMs, counters.maxApplyMs);
    for (const [op, workerCounters] of Object.entries(counters.clients)) {
      const total = clients[op as keyof typeof clients]!;
      total.applied += workerCounters.applied;
      total.confirmed += workerCounters.confirmed;
      total.slowestMs = Math.max(total.slowestMs, workerCounters.slowestMs);
    }
    for (const key of Object.keys(links) as (keyof typeof links)[]) {
      links[key] += counters.links[key];
    }
    for (const [reason, count] of Object.entries(counters.failures)) {
      this.addFailure(step, reason, count);
    }
  }

  /** For a run aborted at timeline time `end`: the proofs of the steps that were fully applied. */
  createProofsBefore(end: number): Untimed<RecordOf<"proof">>[] {
    const pendingActions = this.plan.schedule.timeline.filter(({ at }) => at >= end);
    const unfinished = new Set(pendingActions.map(({ step }) => step));
    return this.createProofs().filter(({ step, applied }) => applied && !unfinished.has(step));
  }

  createProofs(): Untimed<RecordOf<"proof">>[] {
    return this.#steps.map((stepEvidence, step) => {
      const { text, vacuous } = getFault(this.plan.scenario.timeline[step]).prove(stepEvidence);
      const observations = [...stepEvidence.observations].sort(([, a], [, b]) => a - b)
        .map(([observation]) => observation);
      const omittedCount = observations.length - MAX_OBSERVATIONS;
      const failures = [...stepEvidence.failures].map(([reason, count]) =>
        count > 1 ? `${reason} (${formatCount(count)} times)` : reason
      );
      const complete = Object.values(stepEvidence.clients)
        .every(({ applied, planned }) => applied === planned);
      const clauses = [
        ...failures,
        ...observations.slice(0, MAX_OBSERVATIONS),
        omittedCount > 0 ? `and ${formatCount(omittedCount)} more` : "",
        text,
      ].filter((clause) => clause !== "");
      const applied = complete && !vacuous && failures.length === 0 && clauses.length > 0;
      const evidence = { clients: { ...stepEvidence.clients }, links: { ...stepEvidence.links } };
      return { type: "proof", step, applied, text: clauses.join("; ") || "it never ran", evidence };
    });
  }
}
