import { addAbortListener } from "node:events";
import { createDirectHost } from "../../../client/host.ts";
import { RunError } from "../../../common/errors.ts";
import { formatMs } from "../../../common/format.ts";
import type { ExistingClusterContext } from "../../../driver/registry_driver.ts";
import { describeConnectionError, isClosedByPeer } from "../../../network/connection_errors.ts";
import { type Endpoint, formatEndpoint } from "../../../network/socket.ts";
import { Channel, type ReplyCallback } from "../wire/channel.ts";
import type { JuteReader } from "../wire/jute.ts";
import { Code, Op } from "../wire/protocol.ts";
import { type Requester, retryThrottled, THROTTLE_RETRY } from "../wire/requests.ts";
import { describeFatalResponse, getNamespaceConfig } from "./access.ts";

const CONNECT_TIMEOUT_MS = 5000;
const SESSION_TIMEOUT_MS = 15_000;

/** A timeout, disconnection or throttling. These can outlast a run that overloads a server. */
export class ServerUnavailableError extends RunError {
  constructor(message: string) {
    super("cluster-unreachable", message);
  }
}

/** The main process's session on one server, for inspection and cleanup. It never reconnects. */
export class ControlClient implements AsyncDisposable {
  readonly #resources = new DisposableStack();
  readonly #channel: Channel;
  readonly #opened = Promise.withResolvers<void>();
  readonly #disposal = new AbortController();
  #fatalProblem?: string;
  negotiatedTimeoutMs = 0;

  static async open(
    context: ExistingClusterContext,
    endpoint: Endpoint,
    sessionTimeoutMs = SESSION_TIMEOUT_MS,
  ): Promise<ControlClient> {
    context.signal.throwIfAborted();
    const client = new ControlClient(context, endpoint, sessionTimeoutMs);
    await client.#opened.promise;
    if (client.negotiatedTimeoutMs > 0) return client;
    client.#resources.dispose();
    throw client.#createError();
  }

  private constructor(
    readonly context: ExistingClusterContext,
    readonly endpoint: Endpoint,
    sessionTimeout: number,
  ) {
    const namespace = getNamespaceConfig(context);
    const onErrorCode = (code: number) =>
      this.#fatalProblem ??= describeFatalResponse(code, namespace);
    this.#channel = new Channel(this.#resources.use(createDirectHost(endpoint)).host, 0, {
      namespace: { ...namespace, onErrorCode },
      lastZxid: 0n,
      sessionTimeout,
      connectTimeout: CONNECT_TIMEOUT_MS,
      handshakeTimeout: CONNECT_TIMEOUT_MS,
      // A listing may exceed the packet limit of every simulated client.
      packetLimit: 2 ** 30,
    }, {
      onEstablished: (_, negotiatedTimeoutMs) => {
        this.negotiatedTimeoutMs = negotiatedTimeoutMs;
        this.#opened.resolve();
      },
      onWatchEvent() {},
      onEnded: () => this.#opened.resolve(),
    });
    this.#resources.use(addAbortListener(context.signal, () => this.#channel.onClose()));
    this.#resources.defer(() => this.#channel.close());
    this.#resources.defer(() => this.#disposal.abort());
  }

  /**
   * Sends `request` and resolves with the result of `parseReply`. Rejects unless the reply code is
   * `Code.ok` or in `expectedCodes`. Retries a throttled request with exponential back-off.
   */
  async sendRequest<Value>(
    request: (requester: Requester, reply: ReplyCallback) => void,
    expectedCodes: number[],
    parseReply: (code: number, body: JuteReader) => Value,
  ): Promise<Value> {
    const result = await retryThrottled(
      () =>
        new Promise<{ value: Value } | typeof Code.throttled>((resolve, reject) => {
          if (!this.#channel.established) return reject(this.#createError());
          request(this.#channel, (code, body) => {
            if (code === Code.ok || expectedCodes.includes(code)) {
              resolve({ value: parseReply(code, body) });
            } else if (code === Code.throttled) resolve(code);
            else reject(this.#createError(code));
          });
        }),
      this.#disposal.signal,
    );
    if (result === Code.throttled) throw this.#createError(result);
    return result.value;
  }

  #createError(code: number = Code.connectionLoss): Error {
    const { context: { signal }, endpoint } = this;
    const { failure } = this.#channel;
    const name = formatEndpoint(endpoint);
    if (signal.aborted) return signal.reason;
    if (this.#fatalProblem) return new RunError("cluster-refused", this.#fatalProblem);
    if (code === Code.throttled) {
      const problem = `throttled a request for ${formatMs(THROTTLE_RETRY.timeoutMs)}`;
      return new ServerUnavailableError(`${name} ${problem} (error ${code}).`);
    }
    if (code !== Code.connectionLoss) {
      return new RunError("cluster-refused", `${name} returned error ${code}.`);
    }
    if (isClosedByPeer(failure)) {
      return new ServerUnavailableError(`${name} timed out or closed the session's connection.`);
    }
    const problem = describeConnectionError(endpoint, failure);
    return new RunError("cluster-unreachable", `${name} ${problem}`);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    using _resources = this.#resources;
    if (!this.#channel.established) return;
    await new Promise((done) => this.#channel.beginRequest(Op.closeSession, done).endFrame());
  }
}
