import type { ClientObserver, ProcessControl, RegistryClient } from "../client/client_driver.ts";
import { Host, type HostEnvironment } from "../client/host.ts";
import type { RecordBuffer } from "../client/record_buffer.ts";
import { ConfigView, View } from "../client/view.ts";
import { getErrorMessage, requirePart } from "../common/errors.ts";
import { createRandom, toShuffled } from "../common/random.ts";
import { roundTimestamp } from "../common/time.ts";
import type { ClientAction, Member, ProviderState } from "../model/actions.ts";
import type { ClientRuntime } from "./client_runtime.ts";
import type { Contender, LockWorkload } from "./lock_workload.ts";
import type { GroupSetup } from "./messages.ts";
import type { SessionAudit, SessionOwner } from "./session_audit.ts";

export interface InstanceContext {
  seed: number;
  environment: HostEnvironment;
  records: RecordBuffer;
  lockWorkload: LockWorkload;
  sessionAudit: SessionAudit;
  clientRuntime: ClientRuntime;
  totals: { connected: number; connectRetries: number };
}

/** Receives the outcome of one action. */
export interface ActionCallbacks {
  onApplied(): void;
  /** The registry, or the client's connection, has shown the effect. */
  onConfirmed(): void;
  onFailed(reason: string): void;
}

type ActivatingAction = Extract<ClientAction, { op: "start" | "resume" }>;

/** One incarnation of a member. Performs its actions, and records each at its due time. */
export class ClientInstance implements ClientObserver, SessionOwner {
  readonly #id: number;
  readonly #processControl: ProcessControl;
  readonly #views: View[];
  readonly #configs: ConfigView[];
  readonly #client: RegistryClient;
  readonly #contender?: Contender;
  #revision: number;
  #up = false;
  #connected = false;
  #pendingExpiry?: ActionCallbacks;
  #confirmStart?: () => void;

  constructor(
    readonly context: InstanceContext,
    readonly member: Member,
    readonly group: GroupSetup,
    action: ActivatingAction,
    due: number,
    startCallbacks: ActionCallbacks,
  ) {
    const { id, providerState } = action;
    // Keyed by slot, because `id` depends on how many clients earlier steps have started.
    const random = createRandom(context.seed, member.slot + 1, action.at);
    this.#id = id;
    this.#confirmStart = startCallbacks.onConfirmed;
    this.#revision = providerState.revision;
    const host = new Host(context.environment, member.slot, random);
    this.#views = member.watches.map((service) => new View(service, context.records));
    this.#configs = group.configKeys.map((key) => new ConfigView(key, context.records));
    this.#recordUp(action, due);
    this.#client = context.clientRuntime.startClient({
      id,
      host,
      servers: toShuffled(group.servers, random),
      settings: group.client,
      service: member.service,
      state: providerState,
      payloadBytes: group.payloadBytes,
      views: this.#views,
      configs: this.#configs,
      observer: this,
    }, member.slot);
    this.#processControl = this.#client.processControl ?? host;
    const { name, contention } = group;
    this.#contender = contention && context.lockWorkload.addContender({
      ...contention,
      id,
      group: name,
      host,
      lockRecipe: requirePart(this.#client, "lock")(contention.lock),
    });
    context.sessionAudit.addOwner(this);
    startCallbacks.onApplied();
  }

  get sessions(): SessionOwner["sessions"] {
    return this.#client.sessions ?? [];
  }

  /** Returns a promise for `expire` and `evict`, which resolves when the outcome is known. */
  perform(action: ClientAction, due: number, callbacks: ActionCallbacks): Promise<void> | void {
    const { records, sessionAudit } = this.context;
    const { step, op } = action;
    if (op === "stop" || op === "crash") sessionAudit.removeOwner(this);
    switch (action.op) {
      case "expire":
      case "evict":
        records.write({ type: "act", step: step!, op, clients: [this.#id] }, due);
        return this.#applyAdminAction(action.op, callbacks);
      case "update": {
        const { revision, weight } = action.providerState;
        records.write({ type: "update", id: this.#id, revision, weight, step }, due);
        this.#updateProviderState(action.providerState, callbacks.onConfirmed);
        break;
      }
      case "publish": {
        const { key, revision } = action.publication;
        records.write({ type: "publish", key, revision, step }, due);
        requirePart(this.#client, "publish")(action.publication, callbacks.onConfirmed);
        break;
      }
      case "resume":
        this.#recordUp(action, due);
        this.#contender?.resume();
        this.#processControl.resume();
        this.#updateProviderState(action.providerState, () => {});
        break;
      case "pause":
        this.#recordDown(action, due);
        this.#contender?.pause();
        this.#processControl.pause();
        break;
      case "crash":
        this.#recordDown(action, due);
        this.onDisconnected();
        this.#contender?.crash();
        this.#processControl.kill(callbacks.onConfirmed);
        break;
      case "stop": {
        const servesUntil = action.drainMs > 0 ? roundTimestamp(due + action.drainMs) : undefined;
        this.#recordDown(action, due, servesUntil);
        if (this.#contender) this.#contender.stop(() => this.#stop(callbacks));
        else this.#stop(callbacks);
      }
    }
    callbacks.onApplied();
  }

  /** Stops the client after the run, without writing records. */
  shutDown(): Promise<unknown> {
    for (const view of this.#views) view.sub = undefined;
    for (const config of this.#configs) config.consumer = undefined;
    if (!this.#up) this.#processControl.resume();
    return new Promise((done) => this.#client.stop(done));
  }

  onConnected(): void {
    this.#connected = true;
    this.context.totals.connected++;
  }

  onDisconnected(): void {
    if (this.#connected) this.context.totals.connected--;
    this.#connected = false;
  }

  onConnectFailed(): void {
    this.context.totals.connectRetries++;
  }

  onSessionLost(): void {
    this.context.sessionAudit.noteReportedLoss(this, this.#pendingExpiry !== undefined);
    this.#pendingExpiry?.onConfirmed();
    this.#pendingExpiry = undefined;
  }

  recordSessionLoss(ordered: boolean, lostAt?: number): void {
    lostAt &&= roundTimestamp(lostAt);
    this.context.records.write({ type: "session-lost", client: this.#id, ordered, lostAt });
  }

  recordUnverifiedSession(): void {
    this.context.records.write({ type: "session-unverified", client: this.#id });
  }

  onReady(): void {
    this.#confirmStart?.();
    this.#confirmStart = undefined;
  }

  #stop(callbacks: ActionCallbacks): void {
    this.onDisconnected();
    this.#client.stop((acknowledged) => acknowledged && callbacks.onConfirmed());
  }

  #updateProviderState(state: ProviderState, onStored: () => void): void {
    if (state.revision === this.#revision) return;
    this.#revision = state.revision;
    this.#client.update(state, onStored);
  }

  async #applyAdminAction(op: "expire" | "evict", callbacks: ActionCallbacks): Promise<void> {
    const previousExpiry = this.#pendingExpiry;
    if (op === "expire") this.#pendingExpiry = callbacks;
    const unmark = op === "expire" ? this.context.sessionAudit.markOrdered(this) : undefined;
    try {
      await requirePart(this.#client, op)();
      callbacks.onApplied();
    } catch (error) {
      unmark?.();
      if (this.#pendingExpiry === callbacks) this.#pendingExpiry = previousExpiry;
      callbacks.onFailed(getErrorMessage(error));
    }
  }

  #recordUp(action: ActivatingAction, due: number): void {
    const { step, op, firstSub, providerState: { revision, weight } } = action;
    const { records } = this.context;
    const { service } = this.member;
    const [id, group] = [this.#id, this.group.name];
    this.#up = true;
    if (this.group.contention && step !== undefined) {
      records.write({ type: "act", step, op, clients: [id] }, due);
    }
    if (service !== undefined) {
      records.write({ type: "up", id, service, group, weight, revision, step }, due);
    }
    this.#views.forEach((view, i) => {
      const sub = view.sub = firstSub + i;
      const subscription = { sub, consumer: id, service: view.service, group, step };
      records.write({ type: "subscribe", ...subscription, ...view.getSnapshot() }, due);
    });
    for (const config of this.#configs) {
      const { key, revision } = config;
      config.consumer = id;
      records.write({ type: "watch", consumer: id, group, key, revision, step }, due);
    }
  }

  #recordDown({ step, op }: ClientAction, due: number, servesUntil?: number): void {
    const { records } = this.context;
    if (!this.#up || this.#contender) {
      records.write({ type: "act", step: step!, op, clients: [this.#id] }, due);
    }
    if (!this.#up) return;
    this.#up = false;
    for (const view of this.#views) {
      records.write({ type: "unsubscribe", sub: view.sub!, step }, due);
      view.sub = undefined;
    }
    for (const config of this.#configs) {
      records.write({ type: "unwatch", consumer: this.#id, key: config.key, step }, due);
      config.consumer = undefined;
    }
    if (this.member.service !== undefined) {
      records.write({ type: "down", id: this.#id, cause: op, servesUntil, step }, due);
    }
  }
}
