import { RunError } from "../common/errors.ts";
import { LOOPBACK } from "../network/socket.ts";

// Below the ephemeral port range, so that no client socket can take the port of a stopped server.
const FIRST_PORT = 12_000;
const BLOCK_SIZE = 100;
const BLOCK_COUNT = 200;

function tryListen(port: number): Deno.Listener | undefined {
  try {
    return Deno.listen({ hostname: LOOPBACK, port });
  } catch (error) {
    if (error instanceof Deno.errors.AddrInUse) return undefined;
    throw error;
  }
}

/** A range of ports that is exclusive to one run. Listening on its first port reserves it. */
export class PortBlock implements Disposable {
  readonly #reservation: Deno.Listener;
  readonly #endPort: number;
  #nextPort: number;

  constructor() {
    const offset = Math.floor(Math.random() * BLOCK_COUNT);
    for (let i = 0; i < BLOCK_COUNT; i++) {
      const firstPort = FIRST_PORT + (offset + i) % BLOCK_COUNT * BLOCK_SIZE;
      const reservation = tryListen(firstPort);
      if (!reservation) continue;
      this.#reservation = reservation;
      this.#nextPort = firstPort + 1;
      this.#endPort = firstPort + BLOCK_SIZE;
      return;
    }
    throw new RunError("ports-unavailable", `No port block from ${FIRST_PORT} up is free.`);
  }

  next(): number {
    while (this.#nextPort < this.#endPort) {
      const port = this.#nextPort++;
      using listener = tryListen(port);
      if (listener) return port;
    }
    const reason = `Too few loopback ports are free below ${this.#endPort}. Run again.`;
    throw new RunError("ports-unavailable", reason);
  }

  [Symbol.dispose](): void {
    this.#reservation.close();
  }
}
