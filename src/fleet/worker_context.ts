import type { DriverContext } from "../client/client_driver.ts";
import { Host, type HostEnvironment } from "../client/host.ts";
import { parseProviderId } from "../client/provider_address.ts";
import { RecordBuffer } from "../client/record_buffer.ts";
import { Timers } from "../client/timers.ts";
import { createRandom } from "../common/random.ts";
import type { Clock } from "../common/time.ts";
import { Network } from "../network/network.ts";
import { createLinkCounters, getServerNode } from "../network/rule.ts";
import type { Assignment } from "./messages.ts";

const ADMIN_NODE = 0;

/** The network, timers and record buffer that all clients of one worker share. */
export class WorkerContext {
  readonly records: RecordBuffer;
  readonly environment: HostEnvironment;
  readonly driverContext: DriverContext;
  /** True from timeline time 0. */
  begun = false;
  /** The network of `DriverContext.adminHost`, to which no fault is applied. */
  readonly #adminNetwork: Network;
  #exhausted = false;
  #invalidated = false;

  constructor(
    readonly assignment: Assignment,
    readonly clock: Clock,
    readonly invalidateRun: DriverContext["invalidateRun"],
  ) {
    const { seed, endpoints, lastId } = assignment;
    const onExhausted = (code: string) => this.#recordExhaustion(code);
    const network = new Network(createRandom(seed, -2), onExhausted);
    this.records = new RecordBuffer(clock);
    this.environment = { network, timers: new Timers(clock), endpoints, skews: new Map() };
    this.#adminNetwork = new Network(createRandom(seed), onExhausted);
    const adminEnvironment = { ...this.environment, network: this.#adminNetwork, skews: new Map() };
    this.driverContext = {
      adminHost: new Host(adminEnvironment, ADMIN_NODE, createRandom(seed, -3)),
      servers: [...assignment.clientFacingServers],
      quorum: assignment.quorum,
      endpoints,
      ...assignment.access,
      isWarmingUp: () => !this.begun,
      invalidateRun: (code, reason) => {
        if (!this.#invalidated) invalidateRun(code, reason);
        this.#invalidated = true;
      },
      findProviderId: (service, entry) => {
        const id = parseProviderId(entry);
        if (id !== undefined && id <= lastId) return id;
        this.records.write({ type: "foreign", service, entry });
      },
    };
  }

  /** Also resets admin connections to omitted servers, so that their requests fail over. */
  setServerOrder(servers: number[]): void {
    this.driverContext.servers.splice(0, Infinity, ...servers);
    const omitted = this.assignment.clientFacingServers.filter((index) => !servers.includes(index));
    const sides = [[ADMIN_NODE], omitted.map(getServerNode)];
    const boundary = { sides, direction: "both" as const };
    this.#adminNetwork.applyChange({ op: "reset", boundary }, createLinkCounters());
  }

  #recordExhaustion(errorCode: string): void {
    if (this.#exhausted) return;
    this.#exhausted = true;
    const reason = `${this.assignment.name} ran out of open files or ports (${errorCode}). ` +
      'Raise "ulimit -n" or "workers", or use fewer clients.';
    this.records.write({ type: "invalid", code: "worker-resources-exhausted", reason });
  }
}
