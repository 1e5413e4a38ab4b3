import { z } from "zod";
import { range } from "../common/collections.ts";
import { isRunning, type PlannedMember, type Planner } from "../schedule/planner.ts";
import { addProblem } from "../validation/names.ts";
import { DURATION, duration, positiveDuration, share } from "../validation/quantities.ts";
import { defineFault } from "./fault.ts";
import { createStepSchema, drain, how, over, who } from "./fields.ts";
import { proveLifecycle, RUNNING, validateDrain } from "./lifecycle.ts";

/** Without `every`, the delay between the end of one batch and the next batch. */
const CLIENT_GAP_MS = 1000;
const SERVER_GAP_MS = 5000;

const DEFAULT_WAIT_MS = 1000;
const waitDuration = duration.prefault(DURATION.format(DEFAULT_WAIT_MS));

/** Tagged, because a count of 1 and a share of 100% are the same number. */
const batch = z.union([
  z.codec(z.int().min(1), z.strictObject({ count: z.number() }), {
    decode: (count) => ({ count }),
    encode: ({ count }) => count,
  }),
  z.codec(share, z.strictObject({ share: z.number() }), {
    decode: (share) => ({ share }),
    encode: ({ share }) => share,
  }),
]);

const schema = createStepSchema("restart", {
  who,
  over,
  how,
  drain,
  downtime: waitDuration.describe("The time from the end of the drain to the start."),
  address: z.enum(["same", "new"]).optional().describe("Default: same, but new for start-first."),
  batch: batch.optional()
    .describe("Restarts in batches: this many at a time, or this share of each service."),
  every: positiveDuration.optional().describe("The interval between batches."),
  order: z.enum(["stop-first", "start-first"]).default("stop-first"),
  overlap: waitDuration.describe("With start-first, the time from the start to the stop."),
  wipe: z.boolean().default(false).describe("Restarts a server with an empty data directory."),
});
type Restart = z.output<typeof schema>;

export const restart = defineFault({
  schema: schema.superRefine((step, context) => {
    if (step.order === "start-first" && step.address === "same") {
      const message = 'cannot be "same" with start-first, where both processes run. Use "new".';
      addProblem(context, "address", message);
    }
    if (step.over !== undefined && isRolling(step)) {
      addProblem(context, "over", 'cannot be combined with "batch" or "every". Remove one.');
    }
  }),

  getBounds(step, memberCount) {
    const busyMs = step.drain + Math.max(step.downtime, step.overlap);
    const batchMs = step.every ?? busyMs + CLIENT_GAP_MS;
    const maxDurationMs = busyMs + (isRolling(step) ? memberCount * batchMs : step.over ?? 0);
    return { minTaskCount: "per-member", minHealDelayMs: 0, maxDurationMs, removesMembers: true };
  },

  plan(step, execution) {
    const { planner } = execution;
    const { members, groups, servers } = execution.selectTargets(step, RUNNING);
    validateDrain(step, groups, execution);
    const unusedKey = step.order === "start-first" ? "downtime" : "overlap";
    if (step[unusedKey] !== DEFAULT_WAIT_MS) {
      execution.noteUnusedKey(unusedKey, `with ${step.order}`);
    }
    if (step.address === "new" && members.length === 0) {
      execution.reject("address", "cannot be new for servers. Remove it.");
    }
    if (step.wipe && !servers) execution.reject("wipe", "applies only to servers. Remove it.");
    if (servers && step.order === "start-first") {
      execution.reject("order", "cannot be start-first for servers. Remove it.");
    }
    planBatches(planner, step, members, CLIENT_GAP_MS, ({ service }) => service, (member) => {
      replaceMember(planner, member, step);
    });
    if (!servers) return;
    const restartServer = (rank: number) => {
      planner.emit({ on: "server", op: step.how, selection: servers, rank });
      planner.enqueueHeal(step.downtime, () => {
        planner.emit({ on: "server", op: "start", selection: servers, rank, wipe: step.wipe });
      });
    };
    const ranks = range(servers.size);
    planBatches(planner, { ...step, drain: 0 }, ranks, SERVER_GAP_MS, () => "", restartServer);
  },

  prove: proveLifecycle,
});

function isRolling({ batch, every }: Restart): boolean {
  return (batch ?? every) !== undefined;
}

function planBatches<T>(
  planner: Planner,
  step: Restart,
  items: T[],
  gapMs: number,
  getService: (item: T) => string | undefined,
  run: (item: T) => void,
): void {
  if (!isRolling(step)) return planner.enqueueSpread(items, step.over, run);
  const drainMs = step.how === "stop" ? step.drain : 0;
  const busyMs = drainMs + (step.order === "start-first" ? step.overlap : step.downtime);
  const { batch = { count: 1 }, every = busyMs + gapMs } = step;
  for (const queue of "share" in batch ? Map.groupBy(items, getService).values() : [items]) {
    const batchSize = "share" in batch
      ? Math.max(1, Math.floor(batch.share * queue.length + 1e-9))
      : batch.count;
    queue.forEach((item, i) =>
      planner.enqueueAfter(Math.floor(i / batchSize) * every, () => run(item))
    );
  }
}

/** Replaces a running member's process with a new one. */
export function replaceMember(
  planner: Planner,
  member: PlannedMember,
  step: Pick<Restart, "how" | "drain" | "downtime"> & Partial<Omit<Restart, "do">>,
): void {
  if (!isRunning(member)) return planner.recordSkip();
  const { how, drain, downtime, address, overlap = 0 } = step;
  const previous = member.incarnation;
  const endPrevious = () => planner.endIncarnation(previous, how, drain);
  if (step.order === "start-first") {
    planner.startMember(member, "new");
    planner.enqueueAfter(overlap, endPrevious);
  } else {
    endPrevious();
    planner.enqueueHeal(drain + downtime, () => planner.startSuccessor(previous, address));
  }
}
