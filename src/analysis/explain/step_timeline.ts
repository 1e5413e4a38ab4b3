import { formatStepLabel } from "../../common/format.ts";
import { roundTimestamp } from "../../common/time.ts";
import type { HistoryRecord, StepHeader } from "../../history/records.ts";
import type { Band, ObservationContext } from "../explanation.ts";

type StepRelation = ObservationContext["stepRelation"];

/** How long after its heal a fault can still cause an election or a lost session. */
const FAULT_EFFECT_MS = 10_000;

/** Records when each step acted. Parameters are in history time. */
export class StepTimeline {
  /** In the order of their first action. */
  readonly #bands = new Map<number, Band>();

  constructor(readonly headers: StepHeader[], readonly begin: number) {}

  addRecord(record: HistoryRecord): void {
    const t = this.toTimelineTime(record.t);
    if (record.type === "end") {
      for (const band of this.#bands.values()) {
        if (this.headers[band.step]?.until === null) band.to = t;
      }
    } else if ("step" in record && record.step !== undefined && record.type !== "proof") {
      const { step } = record;
      this.#bands.getOrInsert(step, { step, from: t, to: t }).to = t;
    }
  }

  get bands(): Band[] {
    return [...this.#bands.values()].sort((a, b) => a.step - b.step);
  }

  /** The step that started last by `t`. A `publish` step cannot affect a view, and is skipped. */
  findLatestStep(t: number): number | undefined {
    return [...this.#bands.values()].findLast(({ step, from }) =>
      from <= this.toTimelineTime(t) && this.headers[step]?.do !== "publish"
    )?.step;
  }

  /** The server or network fault that started last, of those active or just healed at `t`. */
  findLatestFault(t: number): number | undefined {
    const time = this.toTimelineTime(t);
    return [...this.#bands.values()].findLast(({ step, from }) => {
      const until = this.headers[step]?.until;
      return from <= time && until !== undefined && time < (until ?? Infinity) + FAULT_EFFECT_MS;
    })?.step;
  }

  getBand(step: number): Band | undefined {
    return this.#bands.get(step);
  }

  toTimelineTime(t: number): number {
    return roundTimestamp(t - this.begin);
  }

  formatLabel(step: number): string {
    return this.headers[step] ? formatStepLabel(this.headers[step], step) : `step ${step}`;
  }

  createContext(t: number, steps: number[], stepRelation: StepRelation): ObservationContext {
    const time = this.toTimelineTime(t);
    const activeFaults = this.headers.flatMap(({ at, until }, step) => {
      const isActive = until !== undefined && at <= time && time < (until ?? Infinity);
      return isActive && !steps.includes(step) ? step : [];
    });
    return { at: time, steps, stepRelation, activeFaults };
  }

  /**
   * The context of `count` cases. `steps` has the attributed step of each, the first case's first,
   * and may omit repeats. Without one, the context has the latest step that had started at `from`.
   */
  createRangeContext(
    from: number,
    to: number,
    count: number,
    steps: (number | undefined)[] = [],
  ): ObservationContext {
    const step = steps[0] ?? this.findLatestStep(from);
    const isAttributed = steps[0] !== undefined && steps.every((other) => other === step);
    const relation = isAttributed
      ? "attributed"
      : count > 1 && step !== undefined
      ? "first"
      : "preceding";
    const context = this.createContext(from, step === undefined ? [] : [step], relation);
    return { ...context, until: this.toTimelineTime(to) };
  }
}
