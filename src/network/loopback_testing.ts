import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { createRandom } from "../common/random.ts";
import { pollUntil } from "../common/time.ts";
import { Connection, type ConnectionHandler } from "./connection.ts";
import type { Link, LinkEnd } from "./link.ts";
import { Network } from "./network.ts";
import { type Proxy, type Route, type RouteHooks, startProxy } from "./proxy.ts";
import {
  type Boundary,
  createLinkCounters,
  type Direction,
  type Effect,
  getServerNode,
} from "./rule.ts";
import { LOOPBACK, type TlsFiles } from "./socket.ts";

export const CLIENT = 1;
export const SERVER = getServerNode(0);
export const HOLD: Effect = { kind: "hold" };
export const MB = 1024 * 1024;

export function createDelay(byMs: number, jitterMs = 0): Effect {
  return { kind: "delay", byMs, jitterMs };
}

export async function waitUntil(condition: () => boolean | Promise<boolean>, timeoutMs = 20_000) {
  assert.ok(
    await pollUntil(condition, { intervalMs: 2, timeoutMs }),
    `Timed out waiting for: ${condition}`,
  );
}

/** Pseudo-random bytes, in which a lost, repeated or reordered range is detectable. */
export function createRandomBytes(length: number, seed = 1): Buffer {
  const random = createRandom(seed);
  const words = new Uint32Array(Math.ceil(length / 4));
  for (let i = 0, word = random() * 2 ** 32 | 1; i < words.length; i++) {
    words[i] = word = Math.imul(word, 1664525) + 1013904223 | 0;
  }
  return Buffer.from(words.buffer, 0, length);
}

function createBoundaryAround(node: number, direction: Direction = "both"): Boundary {
  return { sides: [[node]], restWithout: [], direction };
}

/** A network that exposes its links, with shortcuts to inject faults. */
export class TestNetwork extends Network {
  readonly links = new Set<Link>();
  #lastRule = 0;

  constructor() {
    super(createRandom(7), assert.fail);
  }

  override addLink(initiator: LinkEnd, listener: LinkEnd, datagrams = false): Link {
    const link = super.addLink(initiator, listener, datagrams);
    this.links.add(link);
    return link;
  }

  override removeLink(link: Link): void {
    this.links.delete(link);
    super.removeLink(link);
  }

  injectFault(effect: Effect, direction: Direction = "both", node = CLIENT) {
    const rule = ++this.#lastRule;
    const counters = createLinkCounters();
    this.applyChange({
      op: "impose",
      rule,
      boundary: createBoundaryAround(node, direction),
      effect,
    }, counters);
    const heal = ({ reset = false } = {}) =>
      this.applyChange({ op: "lift", rule, reset }, counters);
    return { counters, heal };
  }

  reset(node = CLIENT) {
    const counters = createLinkCounters();
    this.applyChange({ op: "reset", boundary: createBoundaryAround(node) }, counters);
    return counters;
  }
}

class ReceivedBytes {
  readonly #chunks: Buffer[] = [];
  length = 0;

  onData(bytes: Uint8Array): void {
    this.#chunks.push(Buffer.from(bytes));
    this.length += bytes.length;
  }

  get bytes(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  get text(): string {
    return this.bytes.toString();
  }
}

/** A plain socket that records its data and events. */
export class Peer extends ReceivedBytes {
  ended = false;
  closed = false;
  error?: string;
  /** The number of bytes of a `flood` that the kernel has accepted. */
  flooded = 0;

  constructor(readonly socket: Socket) {
    super();
    socket
      .on("data", (bytes: Uint8Array) => this.onData(bytes))
      .on("end", () => this.ended = true)
      .on("error", (error: NodeJS.ErrnoException) => this.error = error.code)
      .on("close", () => this.closed = true);
  }

  get isOpen(): boolean {
    return !this.ended && !this.closed && !this.error;
  }

  /** Sends `bytes` as fast as back pressure allows. */
  flood(bytes: Uint8Array): void {
    const chunk = bytes.subarray(this.flooded, this.flooded + MB / 4);
    if (chunk.length === 0) return;
    this.socket.write(chunk, (error) => {
      if (error || this.socket.destroyed) return;
      this.flooded += chunk.length;
      this.flood(bytes);
    });
  }
}

/** A handler that records its data and counts its events. */
export class RecordingHandler extends ReceivedBytes implements ConnectionHandler {
  openCount = 0;
  closeCount = 0;

  onOpen(): void {
    this.openCount++;
  }

  onClose(): void {
    this.closeCount++;
  }
}

/** Servers, proxies and sockets on loopback, all closed at the end of a test. */
export class Loopback implements AsyncDisposable {
  readonly network = new TestNetwork();
  readonly #servers: Server[] = [];
  readonly #proxies: Proxy[] = [];
  readonly #peers: Peer[] = [];
  readonly #connections: Connection[] = [];
  #controlPeer?: Peer;

  async listen({ echo = false, port = 0 } = {}) {
    const accepted: Peer[] = [];
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      accepted.push(this.#trackPeer(socket));
      if (echo) socket.pipe(socket).on("unpipe", () => socket.resume());
    });
    this.#servers.push(server.listen({ host: LOOPBACK, port }));
    await once(server, "listening");
    return { accepted, port: (server.address() as { port: number }).port };
  }

  async createProxy(targetPort: number, route: Partial<Route> = {}, hooks?: RouteHooks) {
    const target = { host: LOOPBACK, port: targetPort };
    const fullRoute = { from: CLIENT, to: SERVER, port: 0, target, ...route };
    const createProxy = await startProxy(this.network, fullRoute, hooks);
    this.#proxies.push(createProxy);
    let closing: Promise<void>;
    const close = createProxy.close;
    createProxy.close = () => closing ??= close();
    return createProxy;
  }

  async connectPeer(port: number): Promise<Peer> {
    const peer = this.#trackPeer(
      connect({ host: LOOPBACK, port, allowHalfOpen: true, noDelay: true }),
    );
    await new Promise((done) => peer.socket.once("connect", done).once("close", done));
    return peer;
  }

  /** Returns both ends of a connection through a proxy. */
  async createRelayedPair({ echo = false } = {}) {
    const { port, accepted } = await this.listen({ echo });
    const createProxy = await this.createProxy(port);
    const client = await this.connectPeer(createProxy.port);
    await waitUntil(() => accepted.length === 1);
    await this.flushLoopback();
    return { client, server: accepted[0], createProxy };
  }

  connect(port: number, tls?: TlsFiles, host = LOOPBACK) {
    const handler = new RecordingHandler();
    const connection = new Connection({
      network: this.network,
      from: CLIENT,
      to: SERVER,
      endpoint: { host, port, tls },
    }, handler);
    this.#connections.push(connection);
    return { connection, handler };
  }

  /** Returns both ends of a simulated client's connection. */
  async createConnectedPair({ echo = false } = {}) {
    const { port, accepted } = await this.listen({ echo });
    const { connection, handler } = this.connect(port);
    await waitUntil(() => accepted.length === 1 && handler.openCount === 1);
    return { connection, handler, server: accepted[0] };
  }

  /** Makes round trips that bypass all links, so that data that no fault delays has arrived. */
  async flushLoopback(): Promise<void> {
    const peer = this.#controlPeer ??= await this.connectPeer(
      (await this.listen({ echo: true })).port,
    );
    for (let i = 0; i < 10; i++) {
      peer.socket.write(".");
      await once(peer.socket, "data");
    }
  }

  /** Resolves when the flood of `sender` makes no more progress. */
  async waitUntilStalled(sender: Peer): Promise<void> {
    await waitUntil(async () => {
      const before = sender.flooded;
      for (let i = 0; i < 5; i++) await this.flushLoopback();
      return sender.flooded === before;
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#proxies.map((createProxy) => createProxy.close()));
    for (const connection of this.#connections) connection.close();
    this.network.removeAllRules();
    const closed = this.#servers.map((server) => once(server.close(), "close"));
    await waitUntil(() => {
      for (const { socket } of this.#peers) socket.destroy();
      return this.#peers.every((peer) => peer.closed) && this.network.links.size === 0;
    });
    await Promise.all(closed);
  }

  #trackPeer(socket: Socket): Peer {
    const peer = new Peer(socket);
    this.#peers.push(peer);
    return peer;
  }
}
