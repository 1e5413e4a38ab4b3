import { getErrorMessage, InputError, RunError } from "../../../../common/errors.ts";
import { formatCountWithNoun, formatMs } from "../../../../common/format.ts";
import { pollUntil } from "../../../../common/time.ts";
import type { ExistingClusterContext } from "../../../../driver/registry_driver.ts";
import { describeConnectionError } from "../../../../network/connection_errors.ts";
import { type Endpoint, formatEndpoint } from "../../../../network/socket.ts";
import {
  BrokerConnection,
  type BrokerError,
  ConnectionLostError,
  type NewTopic,
  RESPONSE_TIMEOUT_MS,
} from "../wire/broker_connection.ts";
import type { Metadata } from "../wire/metadata.ts";

/** One to produce, one to fetch, and one for metadata. */
const CONNECTIONS_PER_CENTRE = 3;
/** The probe's, and the one that deletes the topic. */
const CONTROL_CONNECTIONS = 2;
const CONNECTION_LIMIT_KEY = "max.connections.per.ip";
const TOPIC_POLLING = { intervalMs: 100, timeoutMs: 20_000 };

/** Returns a broker's advertised address. Throws unless the user has allowed its host. */
export function getAllowedEndpoint(
  context: ExistingClusterContext,
  { host, port }: Metadata["brokers"][number],
): Endpoint {
  context.assertHostAllowed(host);
  return { host: host.toLowerCase(), port, tls: context.endpoints[0].tls };
}

export function isSameAddress(a: Endpoint, b: Endpoint): boolean {
  return a.host.toLowerCase() === b.host.toLowerCase() && a.port === b.port;
}

/** Manages the run's topic, which is named `context.namespace`, through one broker. */
export class ControlClient {
  constructor(readonly context: ExistingClusterContext, readonly connection: BrokerConnection) {}

  fetchMetadata(options?: { includeOperations: boolean }): Promise<Metadata> {
    return this.connection.fetchMetadata(this.context.namespace, options);
  }

  createTopic(topic: NewTopic, options?: { validateOnly: boolean }) {
    return this.#sendToController(({ connection }) => connection.createTopic(topic, options));
  }

  deleteTopic() {
    const { namespace } = this.context;
    return this.#sendToController(({ connection }) => connection.deleteTopic(namespace));
  }

  /** Polls until `predicate` holds. `expectedState` describes it in the timeout's message. */
  async waitForTopic(expectedState: string, predicate: (metadata: Metadata) => boolean) {
    const { namespace, signal } = this.context;
    let metadata: Metadata | undefined;
    const isReached = async () => predicate(metadata = await this.fetchMetadata());
    if (await pollUntil(isReached, { ...TOPIC_POLLING, signal }) && metadata) return metadata;
    const timeout = formatMs(TOPIC_POLLING.timeoutMs);
    const message = `The topic ${namespace} is still not ${expectedState} after ${timeout}.`;
    throw new RunError("cluster-unreachable", message);
  }

  /** Opens as many connections as the run will, so that a limit is not later taken for an outage. */
  async requireConnectionCapacity(centreCount: number): Promise<void> {
    const { context: { signal, credentials }, connection: { endpoint } } = this;
    const requiredCount = centreCount * CONNECTIONS_PER_CENTRE + CONTROL_CONNECTIONS;
    using connections = new DisposableStack();
    for (let openCount = 1; openCount < requiredCount; openCount++) {
      signal.throwIfAborted();
      await connections.use(new BrokerConnection(endpoint, credentials)).open().catch((error) => {
        if (!(error instanceof ConnectionLostError && error.reason === "closed")) throw error;
        const accepted = formatCountWithNoun(openCount, "connection");
        throw new RunError(
          "cluster-unsupported",
          `The broker ${formatEndpoint(endpoint)} accepted ${accepted} from this address and ` +
            `closed the next, as it does at its ${CONNECTION_LIMIT_KEY}. ` +
            `The run needs ${requiredCount}. Raise the limit, or lower registry.centres.`,
        );
      });
    }
  }

  /** With KRaft, any broker forwards a topic change. Without it, only the controller accepts one. */
  async #sendToController(send: (client: ControlClient) => Promise<BrokerError | undefined>) {
    const error = await send(this);
    if (error?.type !== "NOT_CONTROLLER") return error;
    const { brokers, controllerId } = await this.fetchMetadata();
    const controller = brokers.find(({ nodeId }) => nodeId === controllerId);
    if (!controller) return error;
    return withControlClient(this.context, getAllowedEndpoint(this.context, controller), send);
  }
}

/** Runs `operation` on a new connection. A connection failure becomes a `RunError` with a remedy. */
export async function withControlClient<T>(
  context: ExistingClusterContext,
  endpoint: Endpoint,
  operation: (client: ControlClient) => Promise<T>,
): Promise<T> {
  context.signal.throwIfAborted();
  using connection = new BrokerConnection(endpoint, context.credentials);
  try {
    await connection.open();
    return await operation(new ControlClient(context, connection));
  } catch (error) {
    if (error instanceof RunError || error instanceof InputError) throw error;
    const cause = error instanceof ConnectionLostError
      ? describeConnectionLoss(error, endpoint, context)
      : describeLoginFailure(error, context);
    throw new RunError("cluster-unreachable", `The broker ${formatEndpoint(endpoint)} ${cause}`);
  }
}

function describeConnectionLoss(
  { reason, hadResponded, message, cause }: ConnectionLostError,
  endpoint: Endpoint,
  { credentials }: ExistingClusterContext,
): string {
  if (reason === "tls-alert") {
    return 'speaks TLS on this port. Add "tls" under registry, or use an SSL scheme.';
  }
  if (reason === "timeout") return `did not respond within ${formatMs(RESPONSE_TIMEOUT_MS)}.`;
  if (reason === "error") return describeConnectionError(endpoint, cause);
  if (hadResponded) {
    return credentials
      ? `closed the connection${cause ? ` (${message})` : ""}.`
      : "closed the connection after its first response, as it does without a login. " +
        'Add "credentials" under registry.';
  }
  const causes = endpoint.tls
    ? 'does not speak TLS (remove "tls" and any SSL scheme), it requires a client certificate'
    : "is not a Kafka listener";
  return `closed the connection without a response. Either this port ${causes}, ` +
    `or this address is at the broker's ${CONNECTION_LIMIT_KEY}.`;
}

function describeLoginFailure(error: unknown, { credentials }: ExistingClusterContext): string {
  const { type, name } = error as { type?: string; name: string };
  if (type === "ILLEGAL_SASL_STATE") return 'has no SASL on this port. Remove "credentials".';
  if (type === "UNSUPPORTED_SASL_MECHANISM") {
    return `does not offer the mechanism ${credentials?.mechanism}. Change credentials.mechanism.`;
  }
  if (name === "KafkaJSSASLAuthenticationError") {
    return `refused the user name or password (${credentials?.mechanism}). Check "credentials".`;
  }
  return `cannot be used: ${getErrorMessage(error)}`;
}
