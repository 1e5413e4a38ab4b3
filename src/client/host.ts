import { createRandom, type Random } from "../common/random.ts";
import { Clock } from "../common/time.ts";
import { Connection, type ConnectionHandler } from "../network/connection.ts";
import { DatagramFlow, type DatagramHandler, openUdpFlow } from "../network/datagram_flow.ts";
import { Network } from "../network/network.ts";
import { getServerNode, type NetworkNode } from "../network/rule.ts";
import type { Endpoint } from "../network/socket.ts";
import { type Timer, type TimerOwner, Timers } from "./timers.ts";

const NONE = [] as const;

/** Shared by all hosts of a process. */
export interface HostEnvironment {
  network: Network;
  timers: Timers;
  endpoints: Endpoint[];
  /** The wall-clock offset of each node in milliseconds. It survives a client's restart. */
  skews: Map<NetworkNode, number>;
}

/**
 * The simulated machine of one client, and its only source of connections and timers. Pausing or
 * killing the host therefore implements a pause or a crash on every registry.
 */
export class Host implements TimerOwner {
  readonly #environment: HostEnvironment;
  readonly #node: NetworkNode;
  // Arrays that are replaced on each change, since a host has few sockets and there are many hosts.
  #connections: readonly Connection[] = NONE;
  #flows: readonly DatagramFlow[] = NONE;
  #state: "running" | "paused" | "dead" = "running";
  /** Closed, but with unsent bytes, which a crash discards. */
  #lingeringConnections: readonly Connection[] = NONE;
  #deferredTimers?: Timer[];

  constructor(environment: HostEnvironment, node: NetworkNode, readonly random: Random) {
    this.#environment = environment;
    this.#node = node;
  }

  now(): number {
    return this.#environment.timers.clock.now();
  }

  /** Milliseconds since the Unix epoch, including this node's clock skew. */
  getWallClockMs(): number {
    return Date.now() + Math.round(this.#environment.skews.get(this.#node) ?? 0);
  }

  schedule(delayMs: number, callback: () => void): Timer {
    return this.#environment.timers.schedule(delayMs, callback, this);
  }

  onTimerDue(timer: Timer): void {
    if (this.#state === "running") timer.callback?.();
    else if (this.#state === "paused") (this.#deferredTimers ??= []).push(timer);
  }

  /** `handler` is not called before this returns. Pass every connection to `disconnect`. */
  connect(server: number, handler: ConnectionHandler): Connection {
    const connection = new Connection(this.#getRoute(server), handler);
    this.#connections = this.#connections.concat(connection);
    return connection;
  }

  disconnect(connection: Connection): void {
    this.#connections = this.#connections.filter((other) => other !== connection);
    connection.close();
    this.#lingeringConnections = [...this.#lingeringConnections, connection]
      .filter(({ isClosePending }) => isClosePending);
  }

  /** Opens a UDP socket to `server`. Pass every flow to `closeFlow`. */
  openUdpFlow(server: number, onDatagram: DatagramHandler): DatagramFlow {
    const flow = openUdpFlow(this.#getRoute(server), onDatagram);
    this.#flows = this.#flows.concat(flow);
    return flow;
  }

  /**
   * Lets an observer on `server`'s machine send requests to this host and receive its responses.
   * It uses no socket, but faults apply as to any flow: the observer sees only missing responses.
   */
  openObserverFlow(
    server: number,
    onRequest: DatagramHandler,
    onResponse: DatagramHandler,
  ): DatagramFlow {
    const flow = new DatagramFlow(this.#getRoute(server), onRequest, { onDatagram: onResponse });
    this.#flows = this.#flows.concat(flow);
    return flow;
  }

  closeFlow(flow: DatagramFlow): void {
    this.#flows = this.#flows.filter((other) => other !== flow);
    flow.close();
  }

  pause(): void {
    this.#state = "paused";
    for (const socket of [...this.#connections, ...this.#flows]) socket.paused = true;
  }

  resume(): void {
    this.#state = "running";
    for (const socket of [...this.#connections, ...this.#flows]) socket.paused = false;
    for (const timer of this.#deferredTimers?.splice(0) ?? NONE) this.onTimerDue(timer);
  }

  /** Sends no FIN or RST. Calls `onServerClose` when a server first closes a connection. */
  kill(onServerClose: () => void): void {
    this.#state = "dead";
    let closeCount = 0;
    for (const connection of this.#connections) {
      connection.sever(() => closeCount++ === 0 && onServerClose());
    }
    for (const connection of this.#lingeringConnections) connection.sever(() => {});
    for (const flow of this.#flows) this.closeFlow(flow);
  }

  #getRoute(server: number) {
    const { network, endpoints } = this.#environment;
    return { network, from: this.#node, to: getServerNode(server), endpoint: endpoints[server] };
  }
}

/** A host without faults, on which the main process runs client code. `endpoint` is server 0. */
export function createDirectHost(endpoint: Endpoint): Disposable & { host: Host } {
  const timers = new Timers(new Clock());
  const network = new Network(createRandom(0));
  const environment = { network, timers, endpoints: [endpoint], skews: new Map() };
  const host = new Host(environment, 0, createRandom(0));
  return { host, [Symbol.dispose]: () => timers.close() };
}
