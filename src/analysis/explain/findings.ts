import type { ClientCount, Finding, Observation } from "../explanation.ts";
import { IdSet } from "../tracking/id_collections.ts";
import { formatFinding } from "./finding_format.ts";
import type { StepTimeline } from "./step_timeline.ts";

const MAX_FINDINGS = 12;

/** For observations that are attributed to no step: the defect that each results from. */
const DEFECTS: Partial<Record<Observation["code"], string>> = {
  "provider-lost": "dropout",
  "view-empty": "dropout",
  "dropout": "dropout",
  "calls-no-endpoint": "dropout",
  "ghost-at-end": "ghost",
  "resurrection": "ghost",
  "calls-dead-endpoint": "ghost",
  "lock-lost-update": "lock",
  "lock-overlap": "lock",
};

/** Counts distinct clients. */
export class ClientSet {
  size = 0;
  readonly #ids = new IdSet();
  readonly #groups = new Set<string | undefined>();

  add(id: number, group?: string): void {
    if (this.#ids.has(id)) return;
    this.#ids.add(id);
    this.#groups.add(group);
    this.size++;
  }

  toCount(): ClientCount {
    const groups = [...this.#groups];
    const isGrouped = groups.every((group) => group !== undefined);
    return { count: this.size, groups: isGrouped ? groups.sort() : [] };
  }
}

/** Equal for observations that share a cause. */
function getCauseKey({ code, steps, stepRelation }: Observation, index: number): string {
  const hasCause = stepRelation === "attributed" || stepRelation === "partial";
  if (steps.length > 0 && hasCause) return `${stepRelation} ${steps}`;
  return DEFECTS[code] ?? `observation ${index}`;
}

/**
 * Makes one finding for each cause. `observations` must be ordered by severity, and the first of
 * each cause leads its finding. `timeline` is undefined if the run ended in warm-up.
 */
export function createFindings(observations: Observation[], timeline?: StepTimeline): Finding[] {
  const byCause = [...Map.groupBy(observations, getCauseKey).values()];
  return byCause.slice(0, MAX_FINDINGS).map((observations) => {
    const [{ weight, at, steps, stepRelation }] = observations;
    const coversAll = stepRelation === "attributed" || stepRelation === "preceding";
    const step = steps.length === 1 && coversAll ? steps[0] : undefined;
    return { weight, text: formatFinding(observations, timeline), at, step, observations };
  });
}
