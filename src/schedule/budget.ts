import { formatCount } from "../common/format.ts";
import { LIMITS } from "../validation/limits.ts";
import { ValidationError } from "../validation/problem.ts";

const RESOURCE_LABELS = { actions: "actions", visits: "member visits" };

type Resource = keyof typeof RESOURCE_LABELS;

/** Aborts planning, because every later step would report the same error. */
export class BudgetExceededError extends ValidationError {}

/** Counts the cost of planning, so that a timeline beyond `LIMITS` is rejected early. */
export class Budget {
  readonly spent = { actions: 0, visits: 0 };

  spend(step: number, resource: Resource, amount: number): void {
    this.requireAvailable(step, resource, amount);
    this.spent[resource] += amount;
  }

  /** Throws if `step` would still be acting at `timeMs`, beyond the timeline's maximum length. */
  requireTime(step: number, timeMs: number): void {
    if (timeMs <= LIMITS.durationMs) return;
    const message =
      "extends the timeline beyond the limit of one week. Lower its times, durations or repeats.";
    throw new BudgetExceededError([{ path: ["timeline", step], message }]);
  }

  /** Throws if spending `amount` of `resource` would exceed its limit. */
  requireAvailable(step: number, resource: Resource, amount: number): void {
    if (this.spent[resource] + amount <= LIMITS[resource]) return;
    const limit = `${formatCount(LIMITS[resource])} ${RESOURCE_LABELS[resource]}`;
    const message = `makes the schedule exceed the limit of ${limit}. ` +
      "Lower its count, rate or repeats.";
    throw new BudgetExceededError([{ path: ["timeline", step], message }]);
  }
}
