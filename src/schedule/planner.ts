import TinyQueue from "tinyqueue";
import type { RegistryDriver } from "../driver/registry_driver.ts";
import type { ServerDescriptor } from "../driver/server_descriptors.ts";
import type { Action, ClientOperation, Member, ProviderState, Schedule } from "../model/actions.ts";
import type { Group } from "../model/group.ts";
import { type Problem, ValidationError } from "../validation/problem.ts";
import { Budget, BudgetExceededError } from "./budget.ts";

/** The part of a validated scenario that planning reads. */
export interface PlannerInput {
  seed: number;
  services: number | string[] | { sizes: "even" | "zipf"; popularity: "even" | "by-size" };
  groups: Group[];
  timeline: { do: string; name?: string }[];
  registry: { servers: number };
  driver: RegistryDriver;
  serverDescriptors: ServerDescriptor[];
}

/** One process of a member, from its start to its stop or crash. */
export interface Incarnation {
  member: PlannedMember;
  id: number;
  ended: boolean;
  /** The number of active pause steps. Overlapping pauses heal independently. */
  pauseCount: number;
  /** If set, no heal starts a successor. */
  retired?: boolean;
}

/** The change that one update step makes to a `ProviderState`. */
export interface ProviderPatch extends Partial<Omit<ProviderState, "revision">> {
  /** Whether a heal will revert it. */
  temporary: boolean;
}

export interface PlannedMember extends Member {
  /** The latest incarnation, which may have ended. */
  incarnation?: Incarnation;
  /** The incarnation that the latest start step created. Restarts do not change it. */
  startedIncarnation?: Incarnation;
  providerState: ProviderState;
  /** The active patches, oldest first. Overlapping updates heal independently. */
  patches: ProviderPatch[];
}

export type LiveMember = PlannedMember & { incarnation: Incarnation };

/** Whether `member` is running or paused. */
export function isAlive(member: PlannedMember): member is LiveMember {
  return member.incarnation !== undefined && !member.incarnation.ended;
}

export function isRunning(member: PlannedMember): member is LiveMember {
  return isAlive(member) && member.incarnation.pauseCount === 0;
}

type Unscheduled<A = Action> = A extends unknown ? Omit<A, "at" | "step" | "heals"> : never;

interface Task {
  at: number;
  step: number;
  heals?: boolean;
  order: number;
  run(): void;
}

/** The step index of the current task during warm-up. */
const NO_STEP = -1;

/** A discrete-event simulation of the timeline, without I/O, that tracks each member's state. */
export class Planner {
  readonly members: PlannedMember[];
  readonly membersByGroup: Map<number, PlannedMember[]>;
  readonly warmup: Schedule["warmup"];
  readonly actions: Action[] = [];
  readonly notes = new Set<string>();
  readonly budget = new Budget();
  /** The first problem of each step, by step index. */
  readonly problems = new Map<number, Problem>();
  /** The number of selected members that each step skipped, by step index. */
  readonly skipCounts = new Map<number, number>();
  /** The latest revision of each configuration key. */
  readonly publishedRevisions = new Map<string, number>();
  lastId = 0;
  #nextSub = 1;
  #nextId = 0;
  #taskCount = 0;
  #current: Omit<Task, "order" | "run"> = { at: 0, step: NO_STEP };
  // At equal times heals run first, so that a fault can start at the instant another one heals.
  readonly #tasks = new TinyQueue<Task>(
    [],
    (a, b) =>
      a.at - b.at || Number(!a.heals) - Number(!b.heals) || a.step - b.step || a.order - b.order,
  );

  constructor(readonly scenario: PlannerInput, members: Member[]) {
    this.members = members.map(({ slot, group, service, watches }) => {
      const { weight, metadata } = scenario.groups[group];
      const providerState = { revision: 0, weight, metadata };
      return { slot, group, service, watches, providerState, patches: [], incarnation: undefined };
    });
    this.membersByGroup = Map.groupBy(this.members, ({ group }) => group);
    for (const member of this.members) {
      if (scenario.groups[member.group].autostart) this.startMember(member);
    }
    this.warmup = this.actions.splice(0).filter((action) => action.on === "client");
  }

  get now(): number {
    return this.#current.at;
  }

  /** Returns a new id for a network rule or a server selection. */
  allocateId(): number {
    return this.#nextId++;
  }

  enqueue({ at, step, heals, run }: Omit<Task, "order">): void {
    this.budget.spend(step, "actions", 1);
    this.budget.requireTime(step, at);
    const roundedAt = Math.round(at * 100) / 100;
    this.#tasks.push({ at: roundedAt, step, heals, run, order: this.#taskCount++ });
  }

  /** Calls `run` for the current step `ms` from now, after all earlier tasks. */
  enqueueAfter(ms: number, run: () => void): void {
    const { step, heals } = this.#current;
    this.enqueue({ at: this.now + ms, step, heals, run });
  }

  /** Like `enqueueAfter`, for a task that reverts the step. Does nothing if `ms` is undefined. */
  enqueueHeal(ms: number | undefined, run: () => void): void {
    if (ms === undefined) return;
    this.enqueue({ at: this.now + ms, step: this.#current.step, heals: true, run });
  }

  /** Calls `run` for each of `items`, at times spread evenly across `overMs`. */
  enqueueSpread<T>(items: T[], overMs: number | undefined, run: (item: T) => void): void {
    this.budget.requireAvailable(this.#current.step, "actions", items.length);
    items.forEach((item, i) =>
      this.enqueueAfter((overMs ?? 0) * i / items.length, () => run(item))
    );
  }

  /** Like `enqueueSpread`, but skips each member for which `isEligible` is false at its time. */
  enqueueForEligible(
    members: PlannedMember[],
    overMs: number | undefined,
    isEligible: typeof isAlive,
    run: (member: LiveMember) => void,
  ): void {
    const runIfEligible = (member: PlannedMember) =>
      isEligible(member) ? run(member) : this.recordSkip();
    this.enqueueSpread(members, overMs, runIfEligible);
  }

  runToEnd(): void {
    for (let task; (task = this.#tasks.pop());) {
      this.#current = { at: task.at, step: task.step, heals: task.heals };
      if (this.problems.has(task.step) && !task.heals) continue;
      try {
        task.run();
      } catch (error) {
        const isStepError = error instanceof ValidationError &&
          !(error instanceof BudgetExceededError);
        if (!isStepError) throw error;
        this.problems.set(task.step, error.problems[0]);
      }
    }
  }

  /** Counts a member that became ineligible between its selection and its action. */
  recordSkip(): void {
    const { step } = this.#current;
    this.skipCounts.set(step, (this.skipCounts.get(step) ?? 0) + 1);
  }

  emit(action: Unscheduled): void {
    // Object spread is several times slower, and this runs up to `LIMITS.actions` times.
    const { at, step, heals } = this.#current;
    this.actions.push(Object.assign(step === NO_STEP ? { at } : { at, step, heals }, action));
  }

  emitClientAction({ member, id }: Incarnation, operation: ClientOperation): void {
    this.emit(Object.assign({ on: "client" as const, slot: member.slot, id }, operation));
  }

  startMember(member: PlannedMember, address: "same" | "new" = "same"): Incarnation {
    const id = address === "same" && member.incarnation ? member.incarnation.id : ++this.lastId;
    member.incarnation = { member, id, ended: false, pauseCount: 0 };
    this.openSubscriptions(member.incarnation, "start");
    return member.incarnation;
  }

  /** Emits `op`, and allocates new subscription ids for the client. */
  openSubscriptions(incarnation: Incarnation, op: "start" | "resume"): void {
    const { providerState, watches } = incarnation.member;
    this.emitClientAction(incarnation, { op, firstSub: this.#nextSub, providerState });
    this.#nextSub += watches.length;
  }

  /** A paused process cannot deregister, so stopping it is a crash. */
  endIncarnation(incarnation: Incarnation, how: "stop" | "crash", drainMs = 0): void {
    if (incarnation.ended) return;
    this.budget.requireTime(this.#current.step, this.now + drainMs);
    incarnation.ended = true;
    const isGraceful = how === "stop" && incarnation.pauseCount === 0;
    this.emitClientAction(incarnation, isGraceful ? { op: "stop", drainMs } : { op: "crash" });
  }

  /** Starts the successor of the ended `incarnation`, unless another step has already done so. */
  startSuccessor(incarnation: Incarnation, address: "same" | "new" = "same"): void {
    if (incarnation.member.incarnation !== incarnation || incarnation.retired) return;
    this.startMember(incarnation.member, address);
  }
}
