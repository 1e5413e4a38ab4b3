import type { Server } from "../cluster/server.ts";
import { ActionScheduler } from "../common/action_scheduler.ts";
import { getErrorMessage } from "../common/errors.ts";
import { LagRecorder } from "../fleet/lag_recorder.ts";
import type { WorkerPool } from "../fleet/worker_pool.ts";
import {
  type Action,
  type ClientAction,
  getServerSelections,
  type NetworkAction,
  type ServerAction,
  type ServerSelection,
} from "../model/actions.ts";
import { getServerNode, type NetworkChange } from "../network/rule.ts";
import type { Plan } from "../scenario/load.ts";
import type { ClusterMonitor } from "./cluster_monitor.ts";
import type { EvidenceCollector } from "./evidence_collector.ts";
import type { Recorder } from "./recorder.ts";
import { ServerOperator } from "./server_operator.ts";
import { selectServers } from "./server_selection.ts";

export interface InjectorContext {
  plan: Plan;
  workers: WorkerPool;
  monitor: ClusterMonitor;
  recorder: Recorder;
  evidence: EvidenceCollector;
  signal: AbortSignal;
}

/** Applies the timeline's server and network actions. Workers apply the client actions. */
export class FaultInjector {
  readonly scheduler: ActionScheduler<Exclude<Action, ClientAction>>;
  readonly #operators: ServerOperator[];
  readonly #lagRecorder = new LagRecorder();
  readonly #selectedServers = new Map<number, number[] | undefined>();
  /** The servers on the boundary of each active rule. */
  readonly #rules = new Map<number, number[]>();
  /** By selection id and rank: the server's epoch after the latest action on it. */
  readonly #epochs = new Map<string, number>();
  readonly #pendingOperations = new Set<Promise<void>>();

  constructor(readonly context: InjectorContext, servers: Server[]) {
    const actions = context.plan.schedule.timeline.filter((action) => action.on !== "client");
    this.scheduler = new ActionScheduler(actions, context.recorder.clock);
    this.#operators = servers.map((server) => new ServerOperator(server, context.signal));
  }

  get done(): boolean {
    return this.scheduler.isDone && this.#pendingOperations.size === 0;
  }

  noteServerCrash(server: Server): void {
    this.#operators.find((operator) => operator.server === server)!.noteCrash();
  }

  async play(begin: number): Promise<void> {
    const { recorder, signal } = this.context;
    try {
      await this.scheduler.play(begin, signal, (action, due) => {
        if (action.on === "calls") {
          const { op: type, subs, ids, step } = action;
          return recorder.record({ type, subs, ids, step }, due);
        }
        this.#lagRecorder.addStepSample(action.step!, recorder.clock.now() - due);
        for (const record of this.#lagRecorder.takeRecords()) recorder.record(record);
        const servers = action.on === "server"
          ? this.#applyServerAction(action, due)
          : this.#applyNetworkAction(action, due);
        const names = servers.map((index) => this.#operators[index].server.name);
        recorder.record({ type: "act", step: action.step!, op: action.op, servers: names }, due);
      });
    } finally {
      await Promise.all(this.#pendingOperations);
    }
  }

  /** Resolved once, at the first action of `selection`, so that a heal targets the same servers. */
  #resolveSelection(selection: ServerSelection, step: number): number[] | undefined {
    const { plan: { scenario }, monitor, evidence } = this.context;
    return this.#selectedServers.getOrInsertComputed(selection.selectionId, () => {
      const states = this.#operators.map(({ state }) => state);
      const result = selectServers(selection, scenario, states, monitor.statuses);
      if ("value" in result) return result.value;
      evidence.addFailure(step, result.problem);
    });
  }

  #describeServer(index: number): string {
    const { role, serving } = this.context.monitor.statuses[index];
    return this.#operators[index].server.name + (serving ? ` (${role})` : "");
  }

  #applyServerAction(action: ServerAction, due: number): number[] {
    const { workers, evidence, monitor, signal } = this.context;
    const step = action.step!;
    const index = this.#resolveSelection(action.selection, step)?.[action.rank];
    if (index === undefined) return [];
    const operator = this.#operators[index];
    const label = action.op === "start" ? operator.server.name : this.#describeServer(index);
    const epochKey = `${action.selection.selectionId} ${action.rank}`;
    // A heal has nothing to undo if the server has since been started or terminated by other means.
    if (action.heals && this.#epochs.get(epochKey) !== operator.epoch) return [];
    if (!operator.canPerform(action.op)) {
      evidence.addFailure(step, `${label} was ${operator.state}, so could not ${action.op}`);
      return [];
    }
    workers.broadcast({ type: "server-step", starts: action.op === "start" });
    const task = operator.perform(action).then(
      (observation) => evidence.addObservation(step, action.at, `${label} ${observation}`),
      (error) =>
        void (signal.aborted || evidence.addFailure(step, `${label}: ${getErrorMessage(error)}`)),
    ).finally(() => {
      this.#pendingOperations.delete(task);
      monitor.updateState();
    });
    monitor.noteOperation(index, action.op, operator.state, due);
    this.#pendingOperations.add(task);
    this.#epochs.set(epochKey, operator.epoch);
    return [index];
  }

  #applyNetworkAction(action: NetworkAction, due: number): number[] {
    const { workers, monitor, evidence } = this.context;
    const step = action.step!;
    const selections = getServerSelections(action)
      .map((selection) => this.#resolveSelection(selection, step));
    const selected = selections.flatMap((indexes) => indexes ?? []);
    const applies = action.op === "lift"
      ? this.#rules.has(action.rule)
      : !selections.includes(undefined);
    const change = applies ? this.#resolveChange(action) : undefined;
    const labels = selected.map((index) => this.#describeServer(index));
    // Workers must have the new server order before the actions that wait for `change`.
    if (change) monitor.noteNetwork(change, due);
    workers.broadcast({ type: "network", change });
    if (!change) return [];
    const servers = change.op === "lift" ? this.#rules.get(change.rule)! : selected;
    if (change.op === "impose") this.#rules.set(change.rule, servers);
    if (change.op !== "lift" && servers.length > 0) {
      evidence.addObservation(step, action.at, `applied to the links of ${labels.join(", ")}`);
    }
    if (servers.length > 0) workers.broadcast({ type: "server-step", starts: false });
    return servers;
  }

  #resolveChange(action: NetworkAction): NetworkChange {
    if (action.op === "lift") return action;
    const sides = action.boundary.sides.map(({ slots, servers }) => {
      const selected = servers && this.#selectedServers.get(servers.selectionId);
      return slots.concat(selected?.map(getServerNode) ?? []);
    });
    return { ...action, boundary: { ...action.boundary, sides } };
  }
}
