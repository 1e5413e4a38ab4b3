import type { Buffer } from "node:buffer";
import { createConnection, type Socket } from "node:net";
import type { ISocketFactory, SASLOptions } from "kafkajs";
import Broker from "kafkajs/src/broker/index.js";
import loggers from "kafkajs/src/loggers/index.js";
import ConnectionPool from "kafkajs/src/network/connectionPool.js";
import Encoder from "kafkajs/src/protocol/encoder.js";
import errors from "kafkajs/src/protocol/error.js";
import createTopics from "kafkajs/src/protocol/requests/createTopics/index.js";
import deleteTopics from "kafkajs/src/protocol/requests/deleteTopics/index.js";
import { resolveSecret } from "../../../../common/secret.ts";
import type { Credentials } from "../../../../model/cluster_access.ts";
import { isClosedByPeer } from "../../../../network/connection_errors.ts";
import type { Endpoint } from "../../../../network/socket.ts";
import { startTls } from "../../../../network/tls.ts";
import type { BrokerRoute } from "../../centre/bus.ts";
import { createNullLogger } from "./kafkajs.ts";
import { decodeMetadata, encodeMetadataRequest, METADATA, type Metadata } from "./metadata.ts";

export function createSaslOptions(credentials?: Credentials): SASLOptions | undefined {
  if (!credentials) return undefined;
  const [username, password] = [credentials.username, credentials.password].map(resolveSecret);
  return { mechanism: credentials.mechanism, username, password } as SASLOptions;
}

export function connectToBroker(
  { advertised, connectTo: { host, port } }: BrokerRoute,
  onConnect: () => void,
): Socket {
  const socket = createConnection({ host, port, noDelay: true });
  if (!advertised.tls) return socket.once("connect", onConnect);
  try {
    // Through a proxy, the certificate must still name the broker.
    return startTls(socket, advertised.host, advertised.tls).once("secureConnect", onConnect);
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

export const RESPONSE_TIMEOUT_MS = 5000;
/** The controllers must agree on a new or deleted topic. */
const TOPIC_CHANGE_TIMEOUT_MS = 20_000;
/** The first byte of a TLS alert. A Kafka response with it would be over 300 MB long. */
const TLS_ALERT = 0x15;

export interface NewTopic {
  topic: string;
  numPartitions: number;
  replicationFactor: number;
  configEntries: { name: string; value: string }[];
}

/** `type` is the name of the error code in Kafka's protocol. */
export interface BrokerError {
  type: string;
  message: string;
}

/** The connection ended, or could not be established. */
export class ConnectionLostError extends Error {
  constructor(
    readonly reason: "error" | "timeout" | "closed" | "tls-alert",
    /** The broker had sent a Kafka response on this connection. */
    readonly hadResponded: boolean,
    override readonly cause?: NodeJS.ErrnoException,
  ) {
    super(cause?.message ?? `connection lost (${reason})`);
  }
}

/** One connection to one chosen broker, which kafkajs's clients do not offer. It never retries. */
export class BrokerConnection implements Disposable {
  readonly #pool;
  readonly #broker;
  readonly #ended = Promise.withResolvers<never>();
  #socket?: Socket;
  #firstByte?: number;

  constructor(readonly endpoint: Endpoint, credentials?: Credentials) {
    const logger = loggers.createLogger({ logCreator: createNullLogger });
    const socketFactory: ISocketFactory = ({ onConnect }) => this.#connect(onConnect);
    this.#pool = new ConnectionPool({
      ...endpoint,
      clientId: "rollcall",
      sasl: createSaslOptions(credentials),
      connectionTimeout: 2 * RESPONSE_TIMEOUT_MS,
      enforceRequestTimeout: false,
      socketFactory,
      logger,
    });
    this.#broker = new Broker({ connectionPool: this.#pool, logger });
    this.#ended.promise.catch(() => {});
  }

  /** Connects and logs in. */
  async open(): Promise<void> {
    await this.#withTimeout(RESPONSE_TIMEOUT_MS, this.#broker.connect());
  }

  fetchMetadata(topic: string, { includeOperations = false } = {}): Promise<Metadata> {
    const encode = () => new Encoder().writeBuffer(encodeMetadataRequest(topic, includeOperations));
    return this.#send({ ...METADATA, encode }, decodeMetadata, RESPONSE_TIMEOUT_MS);
  }

  createTopic(topic: NewTopic, { validateOnly = false } = {}): Promise<BrokerError | undefined> {
    const query = { topics: [topic], validateOnly, timeout: TOPIC_CHANGE_TIMEOUT_MS };
    return this.#sendTopicChange(createTopics.protocol({ version: 3 })(query));
  }

  deleteTopic(topic: string): Promise<BrokerError | undefined> {
    const query = { topics: [topic], timeout: TOPIC_CHANGE_TIMEOUT_MS };
    return this.#sendTopicChange(deleteTopics.protocol({ version: 1 })(query));
  }

  [Symbol.dispose](): void {
    // Only an error makes kafkajs drop its timers.
    this.#socket?.destroy(new Error("the connection was closed"));
  }

  async #sendTopicChange(
    { request, response }: {
      request: object;
      response: { decode(body: Buffer): { topicErrors: Record<string, unknown>[] } };
    },
  ): Promise<BrokerError | undefined> {
    const timeoutMs = TOPIC_CHANGE_TIMEOUT_MS + RESPONSE_TIMEOUT_MS;
    const result = await this.#send(request, response.decode, timeoutMs);
    const [{ errorCode, errorMessage }] = result.topicErrors;
    if (errorCode === 0) return undefined;
    const { type, message } = errors.createErrorFromCode(errorCode);
    return { type, message: errorMessage || message };
  }

  #send<T>(request: object, decode: (body: Buffer) => T, timeoutMs: number): Promise<T> {
    const response = { decode, parse: (result: T) => result };
    return this.#withTimeout(timeoutMs, this.#pool.send({ request, response }));
  }

  #withTimeout<T>(timeoutMs: number, operation: Promise<T>): Promise<T> {
    const timer = setTimeout(() => this.#fail("timeout"), timeoutMs);
    return Promise.race([this.#ended.promise, operation]).finally(() => clearTimeout(timer));
  }

  #connect(onConnect: () => void): Socket {
    if (this.#socket) throw new Error("the connection was closed");
    const route = { advertised: this.endpoint, connectTo: this.endpoint };
    return this.#socket = connectToBroker(route, onConnect)
      .on("data", (bytes: Buffer) => {
        if ((this.#firstByte ??= bytes[0]) === TLS_ALERT) this.#fail("tls-alert");
      })
      .on("end", () => this.#fail("closed"))
      .on("error", (error: NodeJS.ErrnoException) => {
        this.#fail(isClosedByPeer(error) ? "closed" : "error", error);
      });
  }

  #fail(reason: ConnectionLostError["reason"], cause?: Error): void {
    this.#ended.reject(new ConnectionLostError(reason, this.#firstByte === 0, cause));
    this[Symbol.dispose]();
  }
}
