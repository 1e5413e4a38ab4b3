import { formatCount } from "../common/format.ts";
import { type ClientAction, getEndTime, type Schedule } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import { allocateProcesses } from "../model/process_plan.ts";
import { LIMITS } from "../validation/limits.ts";
import type { Problem } from "../validation/problem.ts";
import { DURATION } from "../validation/quantities.ts";

const SUGGESTED_CONTENTION_MS = 10_000;

/** Contenders compete only until the timeline ends, so each group must run before then. */
export function findIdleContenderProblems(groups: Group[], schedule: Schedule): Problem[] {
  if (!groups.some(({ contention }) => contention)) return [];
  const { started, ran } = findActiveGroups(schedule);
  const usedLocks = new Set([...started].map((index) => groups[index].contention?.lock));
  const end = getEndTime(schedule);
  return groups.flatMap(({ name, count, contention }, index) => {
    if (!contention || count === 0 || ran.has(index)) return [];
    const path = ["contenders", name];
    if (started.has(index)) {
      const at = DURATION.format(end + SUGGESTED_CONTENTION_MS);
      const message = "would never compete: it does not run before the timeline ends, at " +
        `${DURATION.format(end)}. Let it run until a later step, such as ` +
        `{ at: ${at}, do: stop, who: ${name} }.`;
      return [{ path, message }];
    }
    // A variant may leave some of a lock's groups unstarted.
    if (usedLocks.has(contention.lock)) return [];
    return [{ path, message: "would never compete: nothing starts it. Add a start step." }];
  });
}

function listClientActions({ warmup, timeline }: Schedule): ClientAction[] {
  return [...warmup, ...timeline].filter((action) => action.on === "client");
}

/** The indexes of the groups in which a member starts, and in which one runs for over 0 ms. */
function findActiveGroups(schedule: Schedule): { started: Set<number>; ran: Set<number> } {
  const [started, ran] = [new Set<number>(), new Set<number>()];
  const running = new Map<number, { group: number; since: number }>();
  const endInterval = (id: number, at: number) => {
    const interval = running.get(id);
    if (interval && interval.since < at) ran.add(interval.group);
    running.delete(id);
  };
  for (const { op, id, at, slot } of listClientActions(schedule)) {
    if (op === "stop" || op === "crash" || op === "pause") endInterval(id, at);
    if (op !== "start" && op !== "resume") continue;
    const { group } = schedule.members[slot];
    started.add(group);
    running.set(id, { group, since: at });
  }
  for (const id of running.keys()) endInterval(id, getEndTime(schedule));
  return { started, ran };
}

/** Unless some view has an entry to list, every gate would pass vacuously. */
export function findMeasurabilityProblems(groups: Group[], schedule: Schedule): Problem[] {
  const subscriber = groups.find(({ subscriptions }) => subscriptions > 0);
  const actions = listClientActions(schedule);
  const startedGroups = [...new Set(actions.map(({ slot }) => schedule.members[slot].group))]
    .map((index) => groups[index]);
  if (!subscriber || startedGroups.some(({ contention }) => contention)) return [];
  if (hasObservedSource(groups, schedule, actions)) return [];

  const cause = !startedGroups.some(({ subscriptions }) => subscriptions > 0)
    ? 'no client with subscriptions ever starts. Check "count" and "autostart", or add a start step.'
    : !startedGroups.some(({ kind }) => kind === "providers")
    ? "no provider ever starts, and entries that the run did not register are not evaluated. " +
      "Add or start a group of providers."
    : "no view is open while a provider of its service is up. " +
      'Check "services", and the times of the start, stop, crash and pause steps.';
  const message = `declares subscriptions, but the run cannot measure anything: ${cause}`;
  return [{ path: [subscriber.kind, subscriber.name], message }];
}

/** A service or a configuration key. Its sources are running providers, or published values. */
interface Topic {
  viewCount: number;
  sourceCount: number;
  /** The timeline time at which a source last went down. */
  lastDownAt?: number;
}

/** Whether at some instant, after its actions, a view is open on a topic that had a source. */
function hasObservedSource(groups: Group[], { members }: Schedule, actions: ClientAction[]) {
  const [services, configKeys] = [new Map<string, Topic>(), new Map<string, Topic>()];
  const runningSlots = new Set<number>();
  for (const [at, simultaneousActions] of Map.groupBy(actions, ({ at }) => at)) {
    const changedTopics = new Set<Topic>();
    const getTopic = (topics: Map<string, Topic>, name: string) => {
      const topic = topics.getOrInsert(name, { viewCount: 0, sourceCount: 0 });
      changedTopics.add(topic);
      return topic;
    };
    for (const action of simultaneousActions) {
      const { op, slot } = action;
      if (op === "publish") getTopic(configKeys, action.publication.key).sourceCount++;
      const isStart = op === "start" || op === "resume";
      const isEnd = op === "stop" || op === "crash" || op === "pause";
      if (runningSlots.has(slot) ? !isEnd : !isStart) continue;
      if (isStart) runningSlots.add(slot);
      else runningSlots.delete(slot);

      const delta = isStart ? 1 : -1;
      const { service, watches, group } = members[slot];
      for (const name of watches) getTopic(services, name).viewCount += delta;
      for (const key of groups[group].configKeys) getTopic(configKeys, key).viewCount += delta;
      if (service === undefined) continue;
      const topic = getTopic(services, service);
      topic.sourceCount += delta;
      if (isEnd) topic.lastDownAt = at;
    }
    for (const { viewCount, sourceCount, lastDownAt } of changedTopics) {
      if (viewCount > 0 && (sourceCount > 0 || lastDownAt === at)) return true;
    }
  }
  return false;
}

/** Finds steps that real clients do not support, and more processes than `LIMITS.processes`. */
export function findRealClientProblems(groups: Group[], schedule: Schedule): Problem[] {
  if (!groups.some(({ real }) => real)) return [];
  const byStep = new Map<number, Problem>();
  for (const action of schedule.timeline) {
    if (action.on !== "client" || action.step === undefined) continue;
    const message = action.op === "publish"
      ? describeUnsupportedPublish(groups, action.publication.key)
      : describeUnsupportedAction(action.op, groups[schedule.members[action.slot].group]);
    if (message) byStep.getOrInsert(action.step, { path: ["timeline", action.step], message });
  }
  const problems = [...byStep.values()];
  const allocations = allocateProcesses(groups, schedule);
  if (allocations.length > LIMITS.processes) {
    const { kind, name } = groups[allocations[LIMITS.processes].group];
    const message = `brings the real clients to ${formatCount(allocations.length)} processes, ` +
      `including successors, but the limit is ${LIMITS.processes}. Raise client.perProcess.`;
    problems.push({ path: [kind, name], message });
  }
  return problems;
}

function describeUnsupportedAction(op: ClientAction["op"], { name, real }: Group) {
  if (!real) return undefined;
  if (op === "skew") {
    return `cannot shift the clocks of ${name}, which are real clients. Name other groups.`;
  }
  if (op === "pause" && real.perProcess > 1) {
    return `cannot pause real clients of ${name}, which share a process. Set client.perProcess to 1.`;
  }
  if (op === "evict" && !real.evictable) {
    return `cannot evict real clients of ${name}, whose registration paths are unknown. ` +
      'Return a "place" from the command, and set client.evictable.';
  }
}

function describeUnsupportedPublish(groups: Group[], key: string): string | undefined {
  const watcher = groups.find(({ real, configKeys }) => real && configKeys.includes(key));
  return watcher &&
    `cannot publish to ${watcher.name}: real clients cannot watch keys. Name other groups in "who".`;
}
