// A lower bound on the cost of a timeline, computed from group sizes without planning. It must
// never exceed what the planner spends, or a scenario within the limits would be rejected.
import { sum, toArray } from "../common/collections.ts";
import type { StepBounds } from "../faults/fault.ts";
import { getFault, type Step } from "../faults/mod.ts";
import { matchesSelector } from "../model/group.ts";
import { Budget } from "../schedule/budget.ts";
import type { Scenario } from "./scenario.ts";

/** Covers the planner's rounding of times. */
const MARGIN_MS = 1;

/** The clients that a step can affect, and for how long. */
interface Scope extends StepBounds {
  step: Step;
  executionCount: number;
  lastExecutionMs: number;
  /** The size of the applicable groups, and of those among them that start in warm-up. */
  memberCount: number;
  autostartCount: number;
  /** One bit for each applicable group that starts in warm-up. */
  autostartMask: bigint;
  /** An upper bound on the members that one execution stops, crashes or pauses. */
  maxRemovedCount: number;
}

/** Charges each step's minimum cost to a new budget, which may throw `BudgetExceededError`. */
export function chargeMinimumCost(scenario: Scenario): Budget {
  const budget = new Budget();
  const scopes = scenario.timeline.map((step) => getScope(step, scenario));
  for (const [index, scope] of scopes.entries()) {
    const { executionCount, lastExecutionMs, memberCount, minHealDelayMs = 0 } = scope;
    const { taskCount, healCount } = countMinimumTasks(scope, countRemovedMembers(scope, scopes));
    budget.requireTime(index, lastExecutionMs + (healCount > 0 ? minHealDelayMs : 0));
    budget.spend(index, "visits", executionCount * memberCount);
    budget.spend(index, "actions", executionCount * (1 + taskCount + healCount));
  }
  return budget;
}

function getScope(step: Step, { groups, driver }: Scenario): Scope {
  const names = ("sides" in step && step.sides || [step.who]).flatMap(toArray<string>);
  const uniqueNames = [...new Set(names)];
  const namedGroups = [...groups.entries()]
    .filter(([, group]) => uniqueNames.some((name) => matchesSelector(group, name)));
  const namedCount = sum(namedGroups.map(([, { count }]) => count));
  const bounds = getFault(step).getBounds(step, namedCount, driver);
  let [memberCount, autostartCount, autostartMask] = [0, 0, 0n];
  for (const [index, group] of namedGroups) {
    if (bounds.kinds && !bounds.kinds.includes(group.kind)) continue;
    memberCount += group.count;
    if (!group.autostart) continue;
    autostartCount += group.count;
    autostartMask |= 1n << BigInt(index);
  }
  const { every = 0, times = 1 } = step.repeat ?? {};
  const maxTargetCount = step.count ?? Math.ceil((step.share ?? 1) * memberCount);
  return {
    ...bounds,
    step,
    executionCount: times,
    lastExecutionMs: step.at + every * (times - 1),
    memberCount,
    autostartCount,
    autostartMask,
    maxDurationMs: bounds.maxDurationMs + MARGIN_MS,
    maxRemovedCount: bounds.removesMembers ? maxTargetCount : 0,
  };
}

/** An upper bound on the members of `scope` that other executions remove during one of its own. */
function countRemovedMembers(scope: Scope, scopes: Scope[]): number {
  return sum(scopes.map((other) => {
    const { step, executionCount, lastExecutionMs, maxDurationMs, maxRemovedCount } = other;
    if (maxRemovedCount === 0) return 0;
    if (other === scope) {
      return (step.repeat?.every ?? 0) > maxDurationMs ? 0 : (executionCount - 1) * maxRemovedCount;
    }
    const overlaps = step.at <= scope.lastExecutionMs + scope.maxDurationMs &&
      scope.step.at <= lastExecutionMs + maxDurationMs &&
      (scope.autostartMask & other.autostartMask) !== 0n;
    return overlaps ? executionCount * maxRemovedCount : 0;
  }));
}

/** Lower bounds on the tasks that one execution enqueues. */
function countMinimumTasks(scope: Scope, removedCount: number) {
  const { step, autostartCount, minTaskCount, minHealDelayMs } = scope;
  const heals = minHealDelayMs !== undefined;
  if (minTaskCount !== "per-member") return { taskCount: minTaskCount, healCount: heals ? 1 : 0 };
  const runningCount = Math.max(0, autostartCount - removedCount);
  const taskCount = step.count === undefined
    ? Math.floor((step.share ?? 1) * runningCount)
    : Math.min(step.count, autostartCount);
  // A member that another step removes before its action is skipped, and has no heal.
  const healCount = Math.min(runningCount, Math.max(0, taskCount - removedCount));
  return { taskCount, healCount: heals ? healCount : 0 };
}
