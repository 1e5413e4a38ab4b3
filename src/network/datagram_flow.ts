import type { Socket } from "node:dgram";
import process from "node:process";
import type { ConnectOptions } from "./connection.ts";
import type { Link } from "./link.ts";
import type { Network } from "./network.ts";
import { LOOPBACK } from "./socket.ts";

export type DatagramHandler = (datagram: Uint8Array) => void;

/** The server's end of a flow. */
export interface RemoteEnd {
  onDatagram: DatagramHandler;
  releaseSocket?(): void;
}

/** Datagrams between a client and a server's machine, through a link inside the process. */
export class DatagramFlow {
  #open?: { network: Network; link: Link; remote: RemoteEnd };

  constructor(
    { network, from, to }: Omit<ConnectOptions, "endpoint">,
    onDatagram: DatagramHandler,
    remote: RemoteEnd,
  ) {
    // Datagrams have no window to fill, and no connection to break.
    const connectionless = { backPressure() {}, reset() {} };
    const link = network.addLink(
      { node: from, deliver: onDatagram, ...connectionless },
      { node: to, deliver: remote.onDatagram, ...connectionless },
      true,
    );
    this.#open = { network, link, remote };
  }

  /** Sends from the client. The caller must not modify `datagram` afterwards. */
  send(datagram: Uint8Array): void {
    this.#open?.link.forward.send(datagram);
  }

  /** Sends from the server's end. */
  sendBack(datagram: Uint8Array): void {
    this.#open?.link.backward.send(datagram);
  }

  /** While paused, datagrams for the client are queued, as in a socket's receive buffer. */
  set paused(paused: boolean) {
    if (this.#open) this.#open.link.backward.blocked = paused;
  }

  /** Frees the socket and its large buffer until the next `send`. Late replies are lost. */
  releaseSocket(): void {
    this.#open?.remote.releaseSocket?.();
  }

  /** Drops the datagrams in transit. Neither end is notified. */
  close(): void {
    const open = this.#open;
    this.#open = undefined;
    open?.network.removeLink(open.link);
    open?.remote.releaseSocket?.();
  }
}

/** Opens a flow with its own UDP socket to one server on loopback. */
export function openUdpFlow(options: ConnectOptions, onDatagram: DatagramHandler): DatagramFlow {
  const { network, endpoint: { host, port } } = options;
  const traffic = network.getTrafficCounters(options.to);
  // Loaded lazily, to save start-up time and memory in every other worker.
  const { createSocket } = process.getBuiltinModule("node:dgram");
  const openSocket = () =>
    createSocket("udp4")
      .on("error", (error) => network.reportSocketError(error))
      .on("message", (datagram, sender) => {
        if (sender.port !== port) return;
        traffic.bytes += datagram.length;
        traffic.replyBytes += datagram.length;
        flow.sendBack(datagram);
      })
      .bind(0, LOOPBACK);
  let socket: Socket | undefined;
  const flow: DatagramFlow = new DatagramFlow(options, onDatagram, {
    onDatagram(datagram) {
      traffic.bytes += datagram.length;
      (socket ??= openSocket()).send(datagram, port, host);
    },
    releaseSocket() {
      socket?.close();
      socket = undefined;
    },
  });
  return flow;
}
