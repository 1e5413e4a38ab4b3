import { Buffer } from "node:buffer";
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import type { Link, LinkEnd } from "./link.ts";
import type { Network } from "./network.ts";
import type { Pipe } from "./pipe.ts";
import type { NetworkNode } from "./rule.ts";
import { type Endpoint, LOOPBACK, resetSocket } from "./socket.ts";
import { readSocksRequest } from "./socks.ts";

const CONNECT_RETRY_DELAY_MS = 50;

/** A loopback port through which one node, outside this process, reaches another. */
export interface Route {
  /** The source node, or the name of a registry's `SourceDetector` if several nodes share the port. */
  from: NetworkNode | string;
  to: NetworkNode;
  /** 0 selects a free port. */
  port: number;
  target: Endpoint;
  /**
   * How often the proxy retries a refused connection to `target`. It accepts before it connects, so
   * an initiator that retries only on ECONNREFUSED would otherwise never retry.
   */
  connectRetries?: number;
  /** The name of the registry's `Rewrite` for the initiator's first bytes, if it needs one. */
  rewrite?: string;
}

/** A SOCKS proxy on loopback. The requested port selects the target. */
export interface SocksRoute {
  from: NetworkNode;
  port: number;
  targets: (Pick<Route, "to" | "target"> & { requestedPort: number })[];
}

/** Called for each connection. The result maps the initiator's bytes to the bytes to forward. */
export type Rewrite = () => (bytes: Uint8Array) => Uint8Array;

/** Identifies the initiator by its first bytes. An unknown one is closed: it would evade faults. */
export type SourceDetector = (prefix: Buffer) => NetworkNode | "incomplete" | "unknown";

export interface RouteHooks {
  rewrite?: Rewrite;
  detectSource?: SourceDetector;
  /** Called for each connection. The result observes the bytes that reach the initiator. */
  createTap?(): (bytes: Uint8Array) => void;
}

export interface Proxy {
  port: number;
  /**
   * Simulates loss of the initiator's machine: nothing more is forwarded, and each connection stays
   * open and idle until the target closes it.
   */
  sever(onTargetClose: () => void): void;
  close(): Promise<void>;
}

export async function startProxy(
  network: Network,
  route: Route | SocksRoute,
  hooks: RouteHooks = {},
): Promise<Proxy> {
  const open = new Set<Relay | Socket>();
  let severed = false;
  const startRelay = (socket: Socket, relayRoute: Route & { from: NetworkNode }) => {
    const relay: Relay = new Relay(network, relayRoute, socket, hooks, () => open.delete(relay));
    open.add(relay);
  };
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    if (severed) return resetSocket(socket.on("error", () => {}));
    const { from } = route;
    if ("to" in route && typeof from === "number") return startRelay(socket, { ...route, from });
    open.add(socket.once("close", () => open.delete(socket)));
    if ("targets" in route) {
      const onRequest = (target: SocksRoute["targets"][0]) =>
        startRelay(socket, { ...route, ...target });
      return readSocksRequest(socket, route.targets, onRequest);
    }
    readSource(socket, hooks.detectSource!, (from) => startRelay(socket, { ...route, from }));
  });
  server.listen({ host: LOOPBACK, port: route.port, backlog: 4096 });
  await once(server, "listening");
  server.on("error", (error) => network.reportSocketError(error));
  return {
    port: (server.address() as { port: number }).port,
    sever(onTargetClose) {
      severed = true;
      for (const connection of open) {
        if (connection instanceof Relay) connection.sever(onTargetClose);
      }
    },
    async close() {
      const closed = once(server.close(), "close");
      for (const connection of open) connection.destroy();
      await closed;
    },
  };
}

/** Reads until `detect` decides, then pushes the bytes back onto `socket`. */
function readSource(
  socket: Socket,
  detect: SourceDetector,
  onDetected: (from: NetworkNode) => void,
) {
  let prefix = Buffer.alloc(0);
  const closeSocket = () => socket.destroy();
  const onData = (bytes: Buffer) => {
    prefix = Buffer.concat([prefix, bytes]);
    const from = detect(prefix);
    if (from === "incomplete") return;
    if (from === "unknown") return closeSocket();
    socket.off("data", onData).off("end", closeSocket).off("error", closeSocket);
    socket.pause().unshift(prefix);
    onDetected(from);
  };
  socket.on("data", onData).on("end", closeSocket).on("error", closeSocket);
}

/** Forwards one accepted connection to its target, over a link. */
class Relay {
  readonly #link: Link;
  readonly #trafficCounters: { bytes: number }[];
  /** The socket to the target is `#attempt` until it has connected. */
  #attempt?: Socket;
  #target?: Socket;
  #retryTimer?: ReturnType<typeof setTimeout>;
  #openEnds = 0;

  constructor(
    readonly network: Network,
    readonly route: Route & { from: NetworkNode },
    readonly initiator: Socket,
    { rewrite, createTap }: RouteHooks,
    readonly onFinished: () => void,
  ) {
    this.#trafficCounters = [route.from, route.to].filter((node) => node < 0)
      .map((node) => network.getTrafficCounters(node));
    this.#link = network.addLink(
      this.#createLinkEnd(route.from, () => initiator, () => this.#link.backward, createTap?.()),
      this.#createLinkEnd(route.to, () => this.#target, () => this.#link.forward),
    );
    // The initiator considers itself connected already, so its bytes stay unread until the target is.
    initiator.pause();
    const { forward, backward } = this.#link;
    this.#forwardEvents(initiator, forward, backward, () => this.#target, rewrite?.());
    this.#connectAfterHandshake(route.connectRetries ?? 0);
  }

  destroy(): void {
    this.#stopConnecting();
    this.initiator.destroy();
    this.#target?.destroy();
    this.network.removeLink(this.#link);
    this.onFinished();
  }

  sever(onTargetClose: () => void): void {
    const [link, target] = [this.#link, this.#target];
    if (!target || target.destroyed || target.readableEnded) return this.destroy();
    link.abandon();
    this.initiator.removeAllListeners("data").removeAllListeners("end").destroy();
    // Prepended, because the other listener removes the link, which marks it as broken.
    target.once("end", () => target.destroy())
      .prependOnceListener("close", () => link.broken || onTargetClose());
  }

  #createLinkEnd(
    node: NetworkNode,
    socket: () => Socket | undefined,
    incoming: () => Pipe,
    tap?: (bytes: Uint8Array) => void,
  ): LinkEnd {
    return {
      node,
      deliver: (bytes) => {
        const receiver = socket()!;
        if (receiver.destroyed) return;
        for (const traffic of this.#trafficCounters) traffic.bytes += bytes.length;
        tap?.(bytes);
        if (!receiver.write(bytes) && receiver.writableLength > 0) incoming().blocked = true;
      },
      backPressure: (full) => full ? socket()?.pause() : socket()?.resume(),
      reset: () => resetIfConnected(socket()),
      onBreak: () => {
        this.#stopConnecting();
        // A reset is not subject to the receiver's window.
        incoming().blocked = false;
      },
    };
  }

  /** Each attempt has its own handshake, so that a partition made between attempts blocks the next. */
  #connectAfterHandshake(connectRetries: number): void {
    this.#link.handshake(() => this.#connect(connectRetries));
  }

  #connect(connectRetries: number): void {
    const socket = connect({ ...this.route.target, allowHalfOpen: true, noDelay: true });
    const onRefused = (error: Error) => {
      this.network.reportSocketError(error);
      if (this.#link.broken) return;
      const retry = () => this.#connectAfterHandshake(connectRetries - 1);
      if (connectRetries > 0) this.#retryTimer = setTimeout(retry, CONNECT_RETRY_DELAY_MS);
      else this.#link.backward.runWhenOpen(() => resetSocket(this.initiator));
    };
    this.#attempt = socket.once("error", onRefused).once("connect", () => {
      this.#attempt = undefined;
      this.#target = socket.off("error", onRefused);
      this.#forwardEvents(socket, this.#link.backward, this.#link.forward, () => this.initiator);
      this.initiator.resume();
    });
  }

  #stopConnecting(): void {
    clearTimeout(this.#retryTimer);
    this.#attempt?.destroy();
  }

  /** Forwards the data, FIN and RST of `socket`. */
  #forwardEvents(
    socket: Socket,
    outgoing: Pipe,
    incoming: Pipe,
    other: () => Socket | undefined,
    rewrite?: ReturnType<Rewrite>,
  ): void {
    const link = this.#link;
    this.#openEnds++;
    socket
      .on("data", (bytes: Uint8Array) => link.broken || outgoing.send(rewrite?.(bytes) ?? bytes))
      .on("drain", () => incoming.blocked = false)
      .on("end", () => link.broken || outgoing.sendControl(() => other()?.end()))
      .on("error", () => link.broken || outgoing.sendControl(() => resetIfConnected(other())))
      .on("close", () => {
        incoming.blocked = false;
        if (--this.#openEnds === 0) this.destroy();
      });
  }
}

function resetIfConnected(socket: Socket | undefined): void {
  if (socket) resetSocket(socket);
}
