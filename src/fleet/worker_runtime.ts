import { ActionScheduler } from "../common/action_scheduler.ts";
import { getProcessUsage } from "../common/system.ts";
import { roundTimestamp } from "../common/time.ts";
import type { ClientAction, Member } from "../model/actions.ts";
import {
  createClientCounters,
  createStepCounters,
  type StepCounters,
} from "../model/step_counters.ts";
import { getServerNode } from "../network/rule.ts";
import { type ActionCallbacks, ClientInstance, type InstanceContext } from "./client_instance.ts";
import type { ClientRuntime } from "./client_runtime.ts";
import { LagRecorder } from "./lag_recorder.ts";
import { LockWorkload } from "./lock_workload.ts";
import type { Assignment, Batch, NetworkPlaceholder } from "./messages.ts";
import type { ProxyHost } from "./proxy_host.ts";
import { SessionAudit } from "./session_audit.ts";
import type { WorkerContext } from "./worker_context.ts";

/** Warm-up is not measured, so it is paced by the servers: this many clients start at a time. */
const WARMUP_CONCURRENCY = 200;

/** Executes one worker's warm-up and timeline, and counts the results of each step. */
export class WorkerRuntime {
  readonly stepCounters = new Map<number, StepCounters>();
  readonly lagRecorder = new LagRecorder();
  readonly sessionAudit: SessionAudit;
  readonly #instanceContext: InstanceContext;
  readonly #members: Map<number, Member>;
  readonly #instances = new Map<number, ClientInstance>();
  readonly #scheduler: ActionScheduler<Assignment["timeline"][number]>;
  readonly #stopped = new AbortController();
  #notReadyCount: number;
  #pendingActionCount = 0;

  constructor(
    readonly context: WorkerContext,
    readonly clientRuntime: ClientRuntime,
    readonly proxyHost: ProxyHost,
  ) {
    const { assignment, clock, environment, records } = context;
    this.sessionAudit = new SessionAudit(clock);
    this.#members = new Map(assignment.members.map((member) => [member.slot, member]));
    this.#scheduler = new ActionScheduler(assignment.timeline, clock);
    this.#notReadyCount = assignment.warmup.length;
    this.#instanceContext = {
      seed: assignment.seed,
      environment,
      records,
      clientRuntime,
      lockWorkload: new LockWorkload(records),
      sessionAudit: this.sessionAudit,
      totals: { connected: 0, connectRetries: 0 },
    };
  }

  /** Calls `onReady` when the last client has become ready. */
  warmUp(horizonMs: number, onReady: () => void): void {
    const countReady = () => --this.#notReadyCount === 0 && onReady();
    const { assignment, clock } = this.context;
    this.sessionAudit.start();
    if (this.clientRuntime.warmUp) {
      this.#notReadyCount++;
      this.clientRuntime.warmUp(horizonMs).then(countReady);
    }
    const pendingActions = assignment.warmup.values();
    const startNext = () => {
      const { value: action } = pendingActions.next();
      if (!action || this.#stopped.signal.aborted) return;
      const onConfirmed = () => {
        countReady();
        startNext();
      };
      this.#perform(action, clock.now(), { onApplied() {}, onFailed() {}, onConfirmed });
    };
    for (let i = 0; i < WARMUP_CONCURRENCY; i++) startNext();
  }

  async play(begin: number): Promise<void> {
    const { signal } = this.#stopped;
    this.context.begun = true;
    await this.#scheduler.play(begin, signal, (action, due) => {
      if (action.on === "locks") return this.#instanceContext.lockWorkload[action.op]();
      if (action.on === "network") return this.#changeNetwork(action, due);
      this.lagRecorder.addStepSample(action.step!, this.context.clock.now() - due);
      this.#perform(action, due, this.#createCallbacks(action, due));
    }).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }

  takeBatch(): Batch {
    const { clock, records, begun, environment: { network, endpoints } } = this.context;
    const { totals, lockWorkload } = this.#instanceContext;
    const until = roundTimestamp(Math.min(clock.now(), this.#scheduler.nextDueAt));
    const traffic = endpoints.map((_, index) => network.getTrafficCounters(getServerNode(index)));
    const status = {
      ...totals,
      ...getProcessUsage(),
      clients: this.#instances.size,
      notReadyCount: this.#notReadyCount,
      notReadyReason: this.#notReadyCount > 0 ? this.clientRuntime.notReadyReason : undefined,
      begun,
      done: this.#scheduler.isDone && this.#pendingActionCount === 0 &&
        !lockWorkload.hasActiveHolder,
      linkBytes: traffic.map(({ bytes }) => bytes),
      replyBytes: traffic.map(({ replyBytes }) => replyBytes),
    };
    return { ...records.drain(), until, status };
  }

  /** Stops every client. Subscribers stop first, so that they are not notified of the others. */
  async shutDown(): Promise<void> {
    const { network, timers } = this.context.environment;
    this.#stopped.abort();
    this.sessionAudit.stop();
    this.#instanceContext.lockWorkload.abort();
    await this.clientRuntime.runFinalInspection?.();
    network.removeAllRules();
    const instances = [...this.#instances.values()];
    for (const isSubscriber of [true, false]) {
      const selected = instances.filter(({ member }) => member.watches.length > 0 === isSubscriber);
      await Promise.all(selected.map((instance) => instance.shutDown()));
    }
    timers.close();
  }

  #perform(action: ClientAction, due: number, callbacks: ActionCallbacks): void {
    const { assignment, records, environment: { skews } } = this.context;
    const { id, slot } = action;
    if (action.op === "start") {
      const member = this.#members.get(slot)!;
      const group = assignment.groups[member.group];
      const context = this.#instanceContext;
      this.#instances.set(id, new ClientInstance(context, member, group, action, due, callbacks));
      for (const step of this.proxyHost.iterateStepsAffecting(slot)) {
        records.write({ type: "act", step, op: "inherit", clients: [id] }, due);
      }
      return;
    }
    if (action.op === "skew") {
      skews.set(slot, (skews.get(slot) ?? 0) + action.byMs);
      const clients = id > 0 ? [id] : [];
      records.write({ type: "act", step: action.step!, op: "skew", clients }, due);
      return callbacks.onApplied();
    }
    const pending = this.#instances.get(id)!.perform(action, due, callbacks);
    if (action.op === "stop" || action.op === "crash") this.#instances.delete(id);
    if (!pending) return;
    this.#pendingActionCount++;
    pending.then(() => this.#pendingActionCount--);
  }

  #createCallbacks({ step, op }: ClientAction, due: number): ActionCallbacks {
    const { clock } = this.context;
    const stepCounters = this.stepCounters.getOrInsertComputed(step!, createStepCounters);
    const { clients, failures } = stepCounters;
    const counters = clients[op] ??= createClientCounters();
    return {
      onApplied: () => {
        counters.applied++;
        stepCounters.maxApplyMs = Math.max(stepCounters.maxApplyMs, clock.now() - due);
      },
      onConfirmed: () => {
        if (this.#stopped.signal.aborted) return;
        counters.confirmed++;
        counters.slowestMs = Math.max(counters.slowestMs, clock.now() - due);
      },
      onFailed: (reason) => failures[reason] = (failures[reason] ?? 0) + 1,
    };
  }

  async #changeNetwork({ step }: NetworkPlaceholder, due: number): Promise<void> {
    const { clock, records, environment: { network } } = this.context;
    const change = await this.proxyHost.dequeueChange();
    if (!change || this.#stopped.signal.aborted) return;
    this.lagRecorder.addStepSample(step, clock.now() - due);
    const nodes = this.proxyHost.trackChange(change, step);
    const clients = [...this.#instances].flatMap(([id, { member }]) =>
      nodes.has(member.slot) ? id : []
    );
    if (clients.length > 0) records.write({ type: "act", step, op: change.op, clients }, due);
    const { links } = this.stepCounters.getOrInsertComputed(step, createStepCounters);
    network.applyChange(change, links);
  }
}
