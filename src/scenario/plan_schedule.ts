import { formatCountWithNoun, formatStepLabel } from "../common/format.ts";
import { hashIntegers } from "../common/random.ts";
import { getFault, type Step } from "../faults/mod.ts";
import type { Schedule } from "../model/actions.ts";
import { createMembers } from "../schedule/members.ts";
import { Planner } from "../schedule/planner.ts";
import { addReachabilityActions } from "../schedule/reachability.ts";
import { findIdleContenderProblems, findRealClientProblems } from "../schedule/schedule_checks.ts";
import { StepExecution } from "../schedule/step_execution.ts";
import { computeStepSeeds } from "../schedule/step_seeds.ts";
import { ValidationError } from "../validation/problem.ts";
import type { Scenario } from "./scenario.ts";

/** Expands the timeline into actions. The result depends only on `scenario`, including its seed. */
export function planSchedule(scenario: Scenario): { schedule: Schedule; notes: string[] } {
  const members = createMembers(scenario);
  const planner = new Planner(scenario, members);
  const stepSeeds = computeStepSeeds(scenario.seed, scenario.timeline);
  for (const [index, step] of scenario.timeline.entries()) {
    const { every = 0, times = 1 } = step.repeat ?? {};
    for (let repetition = 0; repetition < times; repetition++) {
      const seed = hashIntegers(stepSeeds[index], repetition);
      const run = () => planExecution(step, new StepExecution(planner, index, seed));
      planner.enqueue({ at: step.at + repetition * every, step: index, run });
    }
  }
  planner.runToEnd();

  const { problems, warmup } = planner;
  const stepsWithActions = new Set(planner.actions.map(({ step }) => step));
  for (const index of scenario.timeline.keys()) {
    if (stepsWithActions.has(index)) continue;
    const message =
      "has no effect: other steps make all its members ineligible first. Move or remove it.";
    problems.getOrInsert(index, { path: ["timeline", index], message });
  }
  if (problems.size > 0) throw new ValidationError([...problems.values()]);

  const timeline = addReachabilityActions(planner);
  const schedule = { members, warmup, timeline, lastId: planner.lastId };
  const { groups, driver } = scenario;
  const scheduleProblems = [
    ...findIdleContenderProblems(groups, schedule),
    ...findRealClientProblems(groups, schedule),
    ...driver.clients.findLimitProblems?.(groups, schedule) ?? [],
  ];
  if (scheduleProblems.length > 0) throw new ValidationError(scheduleProblems);
  return { schedule, notes: collectNotes(planner) };
}

function planExecution(step: Step, execution: StepExecution): void {
  const { clients, type } = execution.planner.scenario.driver;
  const fault = getFault(step);
  const reason = clients.unsupportedSteps?.[step.do];
  const { requiredCapability } = fault;
  if (reason || requiredCapability && !clients.capabilities.includes(requiredCapability)) {
    const message = `is ${step.do}, which ${type} does not support${reason ? `: ${reason}` : ""}.`;
    execution.reject("do", `${message} Remove the step.`);
  }
  fault.plan(step, execution);
}

/** Returns warnings about parts of the timeline that have no effect. */
function collectNotes({ scenario, notes, skipCounts, membersByGroup }: Planner): string[] {
  const unstartedGroups = [...membersByGroup].filter(([, members]) =>
    !members.some(({ incarnation }) => incarnation)
  );
  return [
    ...notes,
    ...unstartedGroups.map(([group]) => `No step starts the group ${scenario.groups[group].name}.`),
    ...[...skipCounts].map(([index, count]) => {
      const step = formatStepLabel(scenario.timeline[index], index);
      const members = formatCountWithNoun(count, "member is", "members are");
      return `In ${step}, ${members} skipped: an earlier action changes their state.`;
    }),
  ];
}

// A schedule can take hundreds of megabytes, and a command can have many. Planning is pure, so
// only the most recently used one is retained, and any other is planned again on demand.
let cached: { scenario: Scenario; schedule: Schedule } | undefined;

export function cacheSchedule(scenario: Scenario, schedule: Schedule): void {
  cached = { scenario, schedule };
}

/** `scenario` must already have been planned without errors. */
export function getSchedule(scenario: Scenario): Schedule {
  if (cached?.scenario !== scenario) {
    cached = undefined;
    cached = { scenario, schedule: planSchedule(scenario).schedule };
  }
  return cached.schedule;
}
