import { isIP } from "node:net";
import { range } from "../common/collections.ts";
import { getErrorMessage, RunError } from "../common/errors.ts";
import { formatCountWithNoun, formatMs } from "../common/format.ts";
import { pollUntil } from "../common/time.ts";
import { formatEndpoint } from "../network/socket.ts";
import type { Plan } from "../scenario/load.ts";
import { authenticatePeer, closeConnection, ShardConnection } from "./shard_connection.ts";
import {
  type AgentHello,
  computeFingerprint,
  getShardToken,
  type Sharding,
  TOKEN_VARIABLE,
} from "./sharding.ts";

const LISTEN_RETRY_MS = 250;

/** Runs on shard 1. Listens only until every other shard has connected. */
export class ShardCoordinator implements AsyncDisposable {
  readonly #fingerprint: string;
  readonly #agents = new Map<number, { hello: AgentHello; connections: ShardConnection[] }>();
  readonly #unauthenticated = new Set<Deno.Conn>();
  readonly #connections: ShardConnection[] = [];
  readonly #handshakes: Promise<void>[] = [];
  #mismatch?: string;
  #authFailureCount = 0;

  constructor(plan: Plan, readonly sharding: Sharding) {
    this.#fingerprint = computeFingerprint(plan);
  }

  /** Resolves with the worker connections of each shard from the second on. */
  async waitForAgents(signal: AbortSignal, reportProgress: (progress: string) => void) {
    const { count, timeoutMs } = this.sharding;
    const agentIndexes = range(count - 1).map((i) => i + 2);
    const listMissing = () =>
      agentIndexes.filter((shard) => {
        const agent = this.#agents.get(shard);
        return !agent || agent.connections.length < agent.hello.workers;
      }).map((shard) => `shard ${shard}`).join(", ");
    const listener = await this.#listen(signal, reportProgress);
    const accepting = this.#accept(listener);
    try {
      await pollUntil(() => {
        if (listMissing()) reportProgress(`waiting for ${listMissing()}`);
        return this.#mismatch !== undefined || !listMissing();
      }, { intervalMs: 50, timeoutMs, signal });
    } finally {
      listener.close();
      await accepting;
      this.#unauthenticated.forEach(closeConnection);
    }
    if (this.#mismatch) throw new RunError("shard-failed", this.#mismatch);
    if (!listMissing()) return agentIndexes.map((shard) => this.#agents.get(shard)!.connections);
    const failures = formatCountWithNoun(this.#authFailureCount, "connection");
    const hint = ` ${failures} failed authentication. Check ${TOKEN_VARIABLE}.`;
    const reason = `Missing after ${formatMs(timeoutMs)}: ${listMissing()}.`;
    throw new RunError("shard-failed", this.#authFailureCount > 0 ? reason + hint : reason);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#connections.map((shardConnection) => shardConnection.close()));
    await Promise.all(this.#handshakes);
  }

  /** Retries while the host is not local: a pod's DNS name is published after the pod starts. */
  async #listen(signal: AbortSignal, reportProgress: (progress: string) => void) {
    const { meet, timeoutMs } = this.sharding;
    let listener: Deno.TcpListener | undefined;
    let lastError: unknown;
    await pollUntil(() => {
      try {
        listener = Deno.listen({ hostname: meet.host, port: meet.port });
        return true;
      } catch (error) {
        lastError = error;
        reportProgress(`waiting to listen on ${formatEndpoint(meet)}: ${getErrorMessage(error)}`);
        // An IP address is not resolved, so its error is final too.
        return isIP(meet.host) !== 0 || error instanceof Deno.errors.AddrInUse ||
          error instanceof Deno.errors.PermissionDenied;
      }
    }, { intervalMs: LISTEN_RETRY_MS, timeoutMs, signal });
    if (listener) return listener;
    const reason = `Cannot listen for shards on ${formatEndpoint(meet)}`;
    throw new RunError("shard-failed", `${reason}: ${getErrorMessage(lastError)}`);
  }

  async #accept(listener: Deno.TcpListener): Promise<void> {
    for await (const connection of listener) {
      this.#handshakes.push(this.#handleConnection(connection));
    }
  }

  async #handleConnection(connection: Deno.TcpConn): Promise<void> {
    this.#unauthenticated.add(connection);
    const authenticated = await authenticatePeer(connection, "coordinator", getShardToken());
    this.#unauthenticated.delete(connection);
    if (!authenticated) return void this.#authFailureCount++;
    const shardConnection = new ShardConnection(connection);
    this.#connections.push(shardConnection);
    const { value } = await shardConnection.lines.next();
    if (value === undefined) return;
    const hello: AgentHello = JSON.parse(value);
    const agent = this.#agents.getOrInsert(hello.shard, { hello, connections: [] });
    agent.connections.push(shardConnection);
    this.#mismatch ??= this.#findMismatch(hello, agent.hello);
  }

  #findMismatch({ shard, shards, process, fingerprint }: AgentHello, first: AgentHello) {
    const { count } = this.sharding;
    if (shards !== count) return `Shard ${shard} was started as one of ${shards}, not of ${count}.`;
    if (process !== first.process) return `Two processes were started as shard ${shard}.`;
    if (fingerprint === this.#fingerprint) return undefined;
    return `Shard ${shard} has a different scenario, seed, --set or Rollcall release than shard 1.`;
  }
}
