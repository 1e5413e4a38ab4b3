import { availableParallelism } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import type { ClientDriver, RegistryClient } from "../../client/client_driver.ts";
import { View } from "../../client/view.ts";
import { range } from "../../common/collections.ts";
import { requirePart } from "../../common/errors.ts";
import type { ClientRuntime } from "../client_runtime.ts";
import type { AdapterHandshake } from "../messages.ts";
import type { WorkerContext } from "../worker_context.ts";
import { AdapterProcess } from "./adapter_process.ts";
import { RealClient, type RealClientContext, type RealClientSpec } from "./real_client.ts";
import { SocketScanner } from "./socket_scanner.ts";

const INSPECT_INTERVAL_MS = 1000;
/** A client may respond to its requests first, and connect in the background. */
const CONNECT_GRACE_MS = 5000;

/** Runs real clients in adapter processes, and checks that they respond and use their proxies. */
export class AdapterRuntime implements ClientRuntime {
  readonly #context: RealClientContext;
  readonly #socketScanner: SocketScanner;
  readonly #processes: AdapterProcess[] = [];
  /** By slot: the processes that can still host a client of that slot. */
  readonly #availableProcesses = new Map<number, AdapterProcess[]>();
  readonly #clients: RealClient[] = [];
  #monitoring = true;
  /** A process failure during shutdown does not invalidate the run. */
  #shuttingDown = false;

  constructor(readonly worker: WorkerContext, driver: ClientDriver) {
    const { environment, records, driverContext } = worker;
    const createAdmin = requirePart(driver, "createAdminFactory")(driverContext);
    this.#socketScanner = new SocketScanner(environment.endpoints);
    // Every `view` event repeats all entries, but a foreign entry must be recorded only once.
    const ids = new Map<string, number | undefined>();
    const findProviderId = (service: string, address: string) =>
      ids.getOrInsertComputed(
        `${service} ${address}`,
        () => driverContext.findProviderId(service, address),
      );
    this.#context = { environment, records, createAdmin, findProviderId, horizonMs: Infinity };
  }

  /** Starts one process per CPU at a time, so that CPU contention causes no handshake timeout. */
  async launchProcesses(): Promise<AdapterHandshake[]> {
    const pendingPlans = this.worker.assignment.processes.values();
    const handshakes: AdapterHandshake[] = [];
    // A client's own reports omit sessions that it stops before finding expired.
    const auditable = this.#context.createAdmin({ onSessionGranted() {} }).sessions !== undefined;
    const launchPending = async () => {
      for (const plan of pendingPlans) {
        const process = new AdapterProcess(
          plan,
          (code, reason) => this.#shuttingDown || this.worker.invalidateRun(code, reason),
        );
        this.#processes.push(process);
        for (const slot of plan.slots) this.#availableProcesses.getOrInsert(slot, []).push(process);
        const hello = await process.hello;
        const { name = plan.title, horizonMs } = hello;
        const tellsSessionLoss = hello.tellsSessionLoss && auditable;
        handshakes.push({ group: plan.group, name, horizonMs, tellsSessionLoss });
      }
    };
    await Promise.all(range(availableParallelism()).map(launchPending));
    return handshakes;
  }

  async warmUp(horizonMs: number): Promise<void> {
    this.#context.horizonMs = horizonMs;
    this.#monitorProcesses();
    await Promise.all(this.#processes.map((process) => this.#preloadAdapter(process)));
  }

  async #monitorProcesses(): Promise<void> {
    while (this.#monitoring) {
      for (const process of this.#processes) process.ping();
      await this.#detectBypasses(CONNECT_GRACE_MS);
      await sleep(INSPECT_INTERVAL_MS);
    }
  }

  /**
   * If `process` hosts no client in warm-up, runs an unrecorded client in it, so that the time to
   * load the client library is not measured as discovery latency.
   */
  async #preloadAdapter(process: AdapterProcess): Promise<void> {
    const { preload, slots } = process.plan;
    if (!preload) return;
    const ready = Promise.withResolvers<void>();
    const spec = {
      id: 0,
      servers: preload.servers,
      state: { revision: 0, weight: 0, metadata: {} },
      payloadBytes: 0,
      views: [new View(preload.service, this.#context.records)],
      observer: { onReady: ready.resolve, onConnected() {}, onSessionLost() {} },
    };
    const client = new RealClient(spec, slots[0], process, this.#context);
    this.#clients.push(client);
    await ready.promise;
    client.stopClient();
  }

  startClient(spec: RealClientSpec, slot: number): RegistryClient {
    const available = this.#availableProcesses.get(slot)!;
    const process = available[0].plan.dedicated ? available.shift()! : available[0];
    const client = new RealClient(spec, slot, process, this.#context);
    this.#clients.push(client);
    return client;
  }

  get notReadyReason(): string | undefined {
    return this.#clients.values().map((client) => client.notReadyReason).find(Boolean);
  }

  /** Detects a process that hung just before the end, which would otherwise appear idle. */
  async runFinalInspection(): Promise<void> {
    this.#monitoring = false;
    await Promise.all([
      this.#detectBypasses(INSPECT_INTERVAL_MS),
      // The first ping may have been sent before the end of the run.
      ...this.#processes.map((process) => process.ping().then(() => process.ping())),
    ]);
    this.#shuttingDown = true;
  }

  killProcesses(): void {
    for (const process of this.#processes) process.kill();
  }

  async #detectBypasses(connectGraceMs: number): Promise<void> {
    for (const client of this.#clients) client.checkConnected(connectGraceMs);
    const running = new Map(
      this.#processes.flatMap((process) => process.pid ? [[process.pid, process]] : []),
    );
    for (const [pid, port] of await this.#socketScanner.findDirectConnections(running)) {
      running.get(pid)!.invalidateRun(
        `bypassed the proxy: it has a socket to a server's own port, ${port}. ` +
          "Prevent it from using the addresses that the servers advertise.",
        "client-bypassed-proxy",
      );
    }
  }
}
