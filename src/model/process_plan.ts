import type { Program } from "../process/supervised_process.ts";
import type { Schedule } from "./actions.ts";
import type { Group } from "./group.ts";

/** The members that one process hosts. */
export interface ProcessAllocation {
  name: string;
  group: number;
  slots: number[];
  /** The process hosts one incarnation of one member, so it can be paused and killed. */
  dedicated: boolean;
  /** Set if it hosts no client in warm-up: a service that it can read then, to load its code. */
  preload?: { service: string; servers: number[] };
}

/** Everything that a worker needs to start one process of real clients. */
export interface ProcessPlan extends ProcessAllocation {
  /** Its adapter or command, for messages. */
  title: string;
  program: Program;
  logFile: string;
  registry: string;
  /** The timers that the scenario sets. */
  settings: Record<string, unknown>;
  /** The session timeout that servers grant for `settings`, if those determine it. */
  sessionMs?: number;
}

/** Every process that a run needs, successors included, so that all can start before the run. */
export function allocateProcesses(groups: Group[], schedule: Schedule): ProcessAllocation[] {
  const { members, warmup, timeline } = schedule;
  const startedSlots = [...warmup, ...timeline].flatMap((action) =>
    action.on === "client" && action.op === "start" ? action.slot : []
  );
  return groups.flatMap(({ name, real, autostart, count, servers }, group) => {
    if (!real) return [];
    const dedicated = real.perProcess === 1;
    const groupSlots = startedSlots.filter((slot) => members[slot].group === group);
    const slots = dedicated ? groupSlots : [...new Set(groupSlots)];
    const slotsByProcess = Map.groupBy(slots, (_, i) => Math.floor(i / real.perProcess));
    return [...slotsByProcess].map(([i, slots]) => {
      const { service, watches } = members[slots[0]];
      const preload = autostart && i < count
        ? undefined
        : { service: service ?? watches[0], servers };
      return { name: `${name}-${i + 1}`, group, slots, dedicated, preload };
    });
  });
}
