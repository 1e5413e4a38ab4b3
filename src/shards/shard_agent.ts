import { range } from "../common/collections.ts";
import { getErrorMessage, RunError } from "../common/errors.ts";
import { formatMs } from "../common/format.ts";
import { pollUntil } from "../common/time.ts";
import { computeWorkerCount, getClusterAccess } from "../fleet/assignments.ts";
import type { Assignment, ToWorker } from "../fleet/messages.ts";
import { spawnWorker } from "../fleet/worker_transport.ts";
import { NAMESPACE_PATTERN } from "../model/cluster_access.ts";
import { type Endpoint, formatEndpoint, LOOPBACK } from "../network/socket.ts";
import { getExistingEndpoints } from "../scenario/existing_cluster.ts";
import type { Plan } from "../scenario/load.ts";
import { authenticatePeer, ShardConnection } from "./shard_connection.ts";
import {
  type AgentHello,
  computeFingerprint,
  getShardToken,
  type Sharding,
  TOKEN_VARIABLE,
} from "./sharding.ts";

const CONNECT_TIMEOUT_MS = 5000;

/** Runs this shard's workers under shard 1 for one run. Throws unless they complete it. */
export async function runShardAgent(plan: Plan, sharding: Sharding, signal: AbortSignal) {
  const hello: AgentHello = {
    shard: sharding.index,
    shards: sharding.count,
    workers: computeWorkerCount(plan, sharding.count),
    process: crypto.randomUUID(),
    fingerprint: computeFingerprint(plan),
  };
  const relays = range(hello.workers).map(async () => {
    const connection = await connectToCoordinator(sharding, signal);
    connection.send(JSON.stringify(hello));
    await relayWorker(connection, plan, signal);
  });
  const outcomes = await Promise.allSettled(relays);
  signal.throwIfAborted();
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

async function connectToCoordinator({ meet, timeoutMs }: Sharding, signal: AbortSignal) {
  let connection: Deno.TcpConn | undefined;
  let lastError = "";
  const tryConnect = async () => {
    const attemptSignal = AbortSignal.any([signal, AbortSignal.timeout(CONNECT_TIMEOUT_MS)]);
    connection = await Deno.connect({ hostname: meet.host, port: meet.port, signal: attemptSignal })
      .catch((error) => void (lastError = getErrorMessage(error)));
    return connection !== undefined;
  };
  await pollUntil(tryConnect, { intervalMs: 250, timeoutMs, signal });
  const createError = (problem: string) =>
    new RunError("shard-failed", `Shard 1 at ${formatEndpoint(meet)} ${problem}`);
  if (!connection) throw createError(`was unreachable for ${formatMs(timeoutMs)}: ${lastError}`);
  const authenticated = await authenticatePeer(connection, "agent", getShardToken());
  if (authenticated) return new ShardConnection(connection);
  throw createError(
    `did not authenticate this shard. Use the same ${TOKEN_VARIABLE} and release on both.`,
  );
}

async function relayWorker(connection: ShardConnection, plan: Plan, signal: AbortSignal) {
  const worker = spawnWorker();
  let [finished, terminating] = [false, false];
  const terminateWorker = () => {
    terminating = true;
    worker.end();
  };
  signal.addEventListener("abort", terminateWorker);
  if (signal.aborted) terminateWorker();
  const forwardToWorker = async () => {
    for await (const line of connection.lines) {
      const message: ToWorker = JSON.parse(line);
      if (message.type === "assign") {
        message.assignment = restrictAssignment(message.assignment, plan);
      }
      finished ||= message.type === "finish" && message.complete;
      worker.send(JSON.stringify(message));
    }
  };
  const forwardToCoordinator = async () => {
    for await (const line of worker.lines) connection.send(line);
    const [unexpected, exitDescription] = [!terminating, await worker.describeExit()];
    await connection.close();
    if (unexpected) throw new RunError("shard-failed", `A worker of this shard ${exitDescription}`);
  };
  try {
    await Promise.all([forwardToWorker().finally(terminateWorker), forwardToCoordinator()]);
  } finally {
    signal.removeEventListener("abort", terminateWorker);
  }
  if (finished) return;
  const reason = "Shard 1 rejected this shard, aborted the run or is unreachable. See its report.";
  throw new RunError("shard-failed", reason);
}

/** Takes the code to run, the hosts and the credentials from the local `plan`, not the network. */
function restrictAssignment(assignment: Assignment, plan: Plan): Assignment {
  const { scenario } = plan;
  const { namespace } = assignment.access;
  if (!NAMESPACE_PATTERN.test(namespace)) {
    throw new RunError("shard-failed", "Shard 1 sent an invalid run namespace.");
  }
  const existing = getExistingEndpoints(scenario);
  const endpoints = assignment.endpoints.map(({ port }, index): Endpoint =>
    existing[index] ?? { host: LOOPBACK, port }
  );
  return {
    ...assignment,
    clientModule: scenario.driver.clients.moduleUrl,
    endpoints,
    access: getClusterAccess(plan, namespace),
    routes: [],
    processes: [],
  };
}
