import type {
  ClientObserver,
  ClientSpec,
  ProcessControl,
  RealClientAdmin,
  RealClientAdminSpec,
  RegistryClient,
} from "../../client/client_driver.ts";
import type { HostEnvironment } from "../../client/host.ts";
import { createPadding } from "../../client/payload.ts";
import { getProviderAddress } from "../../client/provider_address.ts";
import { Readiness } from "../../client/readiness.ts";
import type { RecordBuffer } from "../../client/record_buffer.ts";
import type { View } from "../../client/view.ts";
import { requirePart } from "../../common/errors.ts";
import { formatMs } from "../../common/format.ts";
import type { ProviderState } from "../../model/actions.ts";
import type { NetworkNode } from "../../network/rule.ts";
import type { AdapterProcess } from "./adapter_process.ts";
import { ClientProxies } from "./client_proxies.ts";
import type { AdapterEvent, AdapterResponse, ClientRequest } from "./protocol.ts";

const MAX_REASON_LENGTH = 200;

/** Shared by all real clients of a worker. */
export interface RealClientContext {
  environment: HostEnvironment;
  records: RecordBuffer;
  /** The run's horizon. Infinite until every process has declared its own. */
  horizonMs: number;
  createAdmin(spec: RealClientAdminSpec): RealClientAdmin;
  findProviderId(service: string, address: string): number | undefined;
}

export type RealClientSpec =
  & Omit<ClientSpec<unknown>, "host" | "settings" | "configs" | "observer">
  & { observer: Pick<ClientObserver, "onReady" | "onConnected" | "onSessionLost"> };

interface QueuedRequest {
  request: ClientRequest | Promise<ClientRequest>;
  onResponse(response: AdapterResponse): void;
}

/** A client in an adapter process. Sends it requests, and records the events that it reports. */
export class RealClient implements RegistryClient, ProcessControl {
  readonly processControl: ProcessControl = this;
  readonly #clientNumber: number;
  readonly #admin: RealClientAdmin;
  readonly #proxies: ClientProxies;
  readonly #firstViewCallbacks = new Map<View, () => void>();
  /** Only the first request is in flight, so an adapter needs no queue of its own. */
  #queue: QueuedRequest[] = [];
  #inFlight?: ClientRequest;
  #lastFailure?: string;
  #registrationPath?: string;
  #queueDrainedAt?: number;
  #resumedAt = -Infinity;
  #ready = false;
  #stopped = false;
  #crashed = false;

  constructor(
    readonly spec: RealClientSpec,
    node: NetworkNode,
    readonly process: AdapterProcess,
    readonly context: RealClientContext,
  ) {
    const { id, servers, service, views, observer } = spec;
    this.#clientNumber = process.addClient((event) => this.#handleEvent(event));
    this.#admin = context.createAdmin({ onSessionGranted: (ms) => this.#checkSessionTimeout(ms) });
    const readiness = new Readiness(() => {
      this.#ready = true;
      if (this.#stopped) return;
      observer.onConnected();
      observer.onReady();
    });
    const onReceived = readiness.addCondition();
    this.#proxies = new ClientProxies(context.environment, node, servers, this.#admin, onReceived);
    const address = getProviderAddress(id);
    this.#enqueue({
      request: this.#proxies.addresses.then((servers) => ({ type: "start", address, servers })),
      onResponse: (response) => {
        if (response.type === "failed") this.#invalidateRun(`could not start: ${response.reason}`);
      },
    });
    if (service !== undefined) {
      this.#sendRegistration("register", spec.state, readiness.addCondition());
    }
    for (const view of views) {
      this.#firstViewCallbacks.set(view, readiness.addCondition());
      this.#enqueue({ request: { type: "subscribe", service: view.service }, onResponse() {} });
    }
  }

  get sessions(): RealClientAdmin["sessions"] {
    return this.#admin.sessions;
  }

  /** Why the client is not ready, followed by its process's last output. */
  get notReadyReason(): string | undefined {
    if (this.#ready || this.#stopped) return undefined;
    const missing = this.#proxies.lastReceivedAt < 0
      ? "has received no data from any server"
      : "has not reported every view";
    const reason = this.#inFlight
      ? `has not responded to ${this.#inFlight.type}`
      : this.#lastFailure ?? missing;
    return this.process.describeProblem(`is not ready: client ${this.#clientNumber} ${reason}.`);
  }

  /** Invalidates the run if the client has not connected `graceMs` after its last response. */
  checkConnected(graceMs: number): void {
    if (this.#stopped || this.#proxies.connectAttempted) return;
    if (this.#now - (this.#queueDrainedAt ?? Infinity) < graceMs) return;
    this.#reportBypass("responded to every request, but never connected to its proxies");
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#sendRegistration("update", state, onStored);
  }

  stop(onStopped: (acknowledged: boolean) => void): void {
    const stoppedAt = this.#now;
    const deregisters = this.spec.service !== undefined && this.#queue.length === 0;
    const close = (deregistered: boolean) =>
      this.#sendStop((response) => {
        // A reply after the stop shows that the session was alive until the client closed it.
        for (const session of this.sessions ?? []) session.closed = session.renewedAt > stoppedAt;
        if (this.process.plan.dedicated) this.process.kill();
        onStopped(deregistered && response.type === "ok");
      });
    this.#stopped = true;
    if (this.process.pid === undefined) return onStopped(false);
    if (!deregisters) return close(true);
    this.#sendRequest({ type: "deregister" }, ({ type }) => close(type === "ok"));
  }

  expire(): Promise<void> {
    return requirePart(this.#admin, "expire")();
  }

  async evict(): Promise<void> {
    if (this.#registrationPath === undefined) {
      throw new Error('the client had not reported the "place" of its registration');
    }
    await this.#admin.evict(this.#registrationPath).catch((error) => {
      throw new Error(`${error.message} (its "place" is ${this.#registrationPath})`);
    });
  }

  pause(): void {
    this.process.setPaused(true);
  }

  resume(): void {
    this.#resumedAt = this.#now;
    this.process.setPaused(false);
  }

  kill(onServerClose: () => void): void {
    this.#stopped = this.#crashed = true;
    this.#proxies.sever(onServerClose);
    // The connections are severed, so the stop only saves a shared process the reconnect attempts.
    if (this.process.plan.dedicated) this.process.kill();
    else this.stopClient();
  }

  /** Stops the client without killing its process, even a dedicated one. */
  stopClient(): void {
    this.#stopped = true;
    this.#sendStop(() => {});
  }

  get #now(): number {
    return this.context.environment.timers.clock.now();
  }

  /** Bypasses the queue, whose first request may be blocked by a fault. */
  #sendStop(onResponse: (response: AdapterResponse) => void): void {
    const started = this.#inFlight !== undefined || this.#queue.length === 0;
    this.#queue = [];
    if (started) this.#sendRequest({ type: "stop" }, onResponse);
    else onResponse({ type: "failed", id: 0, reason: "it had not started" });
  }

  #sendRegistration(type: "register" | "update", state: ProviderState, onStored: () => void): void {
    const { id, service, payloadBytes } = this.spec;
    const registration = { service: service!, address: getProviderAddress(id), ...state };
    const padding = createPadding(registration, payloadBytes).replaceAll(" ", "x");
    const metadata = { ...registration.metadata, ...padding !== "" && { padding } };
    this.#enqueue({
      request: { type, ...registration, metadata },
      onResponse: (response) => {
        if (response.type === "failed") return;
        this.#registrationPath = response.place ?? this.#registrationPath;
        onStored();
      },
    });
  }

  #enqueue(queued: QueuedRequest): void {
    if (this.#queue.push(queued) === 1) this.#drainQueue();
  }

  async #drainQueue(): Promise<void> {
    while (this.#queue.length > 0) {
      const [queued] = this.#queue;
      const request = queued.request instanceof Promise ? await queued.request : queued.request;
      if (this.#stopped) return;
      this.#inFlight = request;
      const response = await new Promise<AdapterResponse>((resolve) =>
        this.#sendRequest(request, resolve)
      );
      if (this.#stopped) return;
      this.#inFlight = undefined;
      if (response.type === "failed") {
        this.#lastFailure = `failed to ${request.type}: ${response.reason}`;
      }
      queued.onResponse(response);
      this.#queue.shift();
    }
    this.#queueDrainedAt ??= this.#now;
  }

  #sendRequest(request: ClientRequest, onResponse: (response: AdapterResponse) => void): void {
    this.process.sendRequest({ ...request, client: this.#clientNumber }, (response) => {
      if (response.type === "failed" && !this.#crashed) {
        const reason = response.reason.slice(0, MAX_REASON_LENGTH);
        const failure = { client: this.spec.id, request: request.type, reason };
        this.context.records.write({ type: "request-failed", ...failure });
      }
      onResponse(response);
    });
  }

  #handleEvent(event: AdapterEvent): string | undefined {
    if (this.#stopped) return;
    if (event.type === "session-lost") return void this.spec.observer.onSessionLost();
    const view = this.spec.views.find(({ service }) => service === event.service);
    if (!view) return `client ${event.client} does not subscribe to ${event.service}.`;
    const revisions = new Map<number, number>();
    for (const { address, revision } of event.instances) {
      const id = this.context.findProviderId(view.service, address);
      if (id !== undefined) revisions.set(id, Math.max(revision, revisions.get(id) ?? 0));
    }
    this.#checkViewSource(view, revisions);
    view.retainOnly(revisions);
    for (const [id, revision] of revisions) view.set(id, revision);
    this.#firstViewCallbacks.get(view)!();
  }

  /** Detects a bypass: a timer can remove an entry, but only data from a server can add one. */
  #checkViewSource(view: View, revisions: Map<number, number>): void {
    const { lastReceivedAt } = this.#proxies;
    // Data that arrived during a pause is read only after the resume.
    const idleMs = this.#now - Math.max(lastReceivedAt, this.#resumedAt);
    if (idleMs <= this.context.horizonMs) return;
    if ([...revisions].every(([id, revision]) => view.has(id, revision))) return;
    const received = lastReceivedAt < 0 ? "no data" : `no data for ${formatMs(idleMs)}`;
    const evidence = `discovered a provider although it had received ${received}`;
    this.#reportBypass(`${evidence} through its proxies`);
  }

  #checkSessionTimeout(timeoutMs: number): void {
    const { horizonMs } = this.context;
    const { sessionMs = timeoutMs } = this.process.plan;
    const actual = `has a session timeout of ${formatMs(timeoutMs)}`;
    if (Math.abs(timeoutMs - sessionMs) > 1) {
      const hint = 'Apply the "settings" of hello, or remove the timer from the scenario.';
      this.#invalidateRun(
        `${actual}, not the ${formatMs(sessionMs)} that the scenario sets. ${hint}`,
      );
    } else if (timeoutMs > horizonMs) {
      const hint = "Declare a longer horizonMs.";
      this.#invalidateRun(
        `${actual}, which exceeds the horizon of ${formatMs(horizonMs)}. ${hint}`,
      );
    }
  }

  #reportBypass(evidence: string): void {
    this.process.invalidateRun(
      `bypassed the proxy: client ${this.#clientNumber} ${evidence}. ` +
        'Give each client its own connections, to the "servers" of its start.',
      "client-bypassed-proxy",
    );
  }

  #invalidateRun(problem: string): void {
    this.process.invalidateRun(`has a client, ${this.#clientNumber}, that ${problem}`);
  }
}
