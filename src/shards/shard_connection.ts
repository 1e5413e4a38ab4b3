import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";
import { createLineSender, iterateLines, type WorkerTransport } from "../fleet/worker_transport.ts";

const NONCE_BYTES = 32;
const HANDSHAKE_TIMEOUT_MS = 10_000;

/** Part of each proof, so that a peer cannot reflect one. */
type HandshakeRole = "coordinator" | "agent";

async function readBlock(connection: Deno.Conn): Promise<Uint8Array> {
  const bytes = new Uint8Array(NONCE_BYTES);
  for (let filled = 0; filled < NONCE_BYTES;) {
    const length = await connection.read(bytes.subarray(filled));
    if (length === null) throw new Error("The peer closed the connection.");
    filled += length;
  }
  return bytes;
}

/**
 * Mutual challenge-response authentication with `token`. The coordinator sends no proof to an
 * unauthenticated peer, and reads at most 64 bytes from it. On failure, closes `connection`.
 */
export async function authenticatePeer(connection: Deno.Conn, role: HandshakeRole, token: string) {
  const timer = setTimeout(() => closeConnection(connection), HANDSHAKE_TIMEOUT_MS);
  try {
    const localNonce = randomBytes(NONCE_BYTES);
    await connection.write(localNonce);
    const peerNonce = await readBlock(connection);
    const computeProof = (prover: HandshakeRole) =>
      createHmac("sha256", token).update(prover).update(prover === role ? peerNonce : localNonce)
        .digest();
    if (role === "agent") await connection.write(computeProof(role));
    const expected = computeProof(role === "agent" ? "coordinator" : "agent");
    if (!timingSafeEqual(await readBlock(connection), expected)) throw new Error("Invalid proof.");
    if (role === "coordinator") await connection.write(computeProof(role));
    return true;
  } catch {
    closeConnection(connection);
    return false;
  } finally {
    clearTimeout(timer);
  }
}

export function closeConnection(connection: Deno.Conn): void {
  try {
    connection.close();
  } catch {
    // It is closed already.
  }
}

const CLOSE_LINE = "close";
const HEARTBEAT_INTERVAL_MS = 1000;
/** A shard that has lost its coordinator has no circuit breaker, so it must stop its load soon. */
const IDLE_TIMEOUT_MS = 10_000;

/** Carries one worker's messages between two shards. Empty lines are heartbeats. */
export class ShardConnection implements WorkerTransport {
  readonly send: WorkerTransport["send"];
  readonly lines: AsyncGenerator<string, void>;
  readonly #heartbeat: NodeJS.Timeout;
  readonly #watchdog: NodeJS.Timeout;
  readonly #queue = new TransformStream<string, string>({}, {}, { highWaterMark: Infinity });
  /** Resolves when no more lines can be received. */
  readonly closed: Promise<void>;
  #timedOut = false;

  constructor(readonly connection: Deno.TcpConn) {
    connection.setNoDelay(true);
    this.send = createLineSender(connection.writable.getWriter());
    this.lines = this.#iterateReceived();
    this.#heartbeat = setInterval(() => this.send(""), HEARTBEAT_INTERVAL_MS);
    this.#watchdog = setTimeout(() => {
      this.#timedOut = true;
      closeConnection(connection);
    }, IDLE_TIMEOUT_MS);
    this.closed = this.#readLines();
  }

  async describeExit(): Promise<string> {
    await this.closed;
    return this.#timedOut
      ? "timed out: its shard hangs, or is unreachable."
      : "disconnected: its shard exited.";
  }

  /** The peer closes the connection once its worker has exited. */
  end(): void {
    clearInterval(this.#heartbeat);
    this.send(CLOSE_LINE);
  }

  close(): Promise<void> {
    closeConnection(this.connection);
    return this.closed;
  }

  async *#iterateReceived(): AsyncGenerator<string, void> {
    yield* this.#queue.readable;
  }

  /** Reads even while `lines` is not consumed, so that heartbeats reset the watchdog. */
  async #readLines(): Promise<void> {
    const queue = this.#queue.writable.getWriter();
    try {
      const chunks = this.connection.readable.values({ preventCancel: true });
      for await (const line of iterateLines(chunks)) {
        this.#watchdog.refresh();
        if (line === CLOSE_LINE) break;
        if (line !== "") queue.write(line).catch(() => {});
      }
    } catch {
      // A connection reset is treated as a close.
    }
    clearInterval(this.#heartbeat);
    clearTimeout(this.#watchdog);
    queue.close().catch(() => {});
  }
}
