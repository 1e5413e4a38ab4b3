import { Buffer } from "node:buffer";
import { setTimeout as sleep } from "node:timers/promises";
import { resolveSecret } from "../../../common/secret.ts";
import type { Credentials } from "../../../model/cluster_access.ts";
import { ClosedByPeerError } from "../../../network/connection_errors.ts";
import { type ProbeOptions, sendProbeRequest } from "../../../network/probe_request.ts";
import type { Endpoint } from "../../../network/socket.ts";
import {
  GrpcConnection,
  type Method,
  type Status,
  StatusCode,
} from "../../../protocols/grpc/connection.ts";
import type { RequestHeaders } from "../../../protocols/grpc/headers.ts";
import { isStaleToken, isTransient, MAX_TOKEN_REFRESHES } from "./errors.ts";
import { API, DEFAULT_HEADERS } from "./messages.ts";

/** The delay before each retry after a transient error. */
const RETRY_DELAYS_MS = [50, 200, 800, 3200];

/** The server ended a call with a status other than OK. */
export class StatusError extends Error {
  constructor(readonly status: Status) {
    super(status.message);
  }
}

export function hasStatusCode(error: unknown, code: number): boolean {
  return error instanceof StatusError && error.status.code === code;
}

export function resolveLogin({ username, password }: Credentials) {
  return { name: resolveSecret(username), password: resolveSecret(password) };
}

/** Makes unary calls to one member, bypassing the links, each on a new connection. */
export class ControlClient {
  #token?: Promise<string>;

  constructor(
    readonly endpoint: Endpoint,
    readonly credentials?: Credentials,
    readonly options?: ProbeOptions,
  ) {}

  /** Logs in again if the token is stale, and retries a transient error. */
  async call<Request, Reply>(
    method: Method<Request, Reply>,
    request: Request,
    headers = DEFAULT_HEADERS,
  ): Promise<Reply> {
    let [refreshCount, retryCount] = [0, 0];
    while (true) {
      const token = this.credentials && (this.#token ??= this.#logIn(this.credentials));
      try {
        return await this.#callOnce(method, request, headers, await token);
      } catch (error) {
        if (!(error instanceof StatusError)) throw error;
        if (token && isStaleToken(error.message) && refreshCount++ < MAX_TOKEN_REFRESHES) {
          // Concurrent calls share one login.
          if (this.#token === token) this.#token = undefined;
        } else if (isTransient(error.status) && retryCount < RETRY_DELAYS_MS.length) {
          await sleep(RETRY_DELAYS_MS[retryCount++]);
        } else throw error;
      }
    }
  }

  async #logIn(credentials: Credentials): Promise<string> {
    const login = this.#callOnce(API.logIn, resolveLogin(credentials), DEFAULT_HEADERS);
    return await login.then(({ token }) => token, (error) => {
      this.#token = undefined;
      throw error;
    });
  }

  async #callOnce<Request, Reply>(
    method: Method<Request, Reply>,
    request: Request,
    headers: RequestHeaders,
    token?: string,
  ): Promise<Reply> {
    const requestChunks: Uint8Array[] = [];
    const outcome: { reply?: Reply; status?: Status } = {};
    const grpc = new GrpcConnection({
      write: (bytes) => requestChunks.push(bytes),
      onHandshake() {},
    });
    const handler = {
      onReply: (reply: Reply) => outcome.reply = reply,
      onEnd: (status: Status) => outcome.status = status,
    };
    grpc.openCall(method, handler, headers, token ? { token } : undefined)(request, true);
    let readBytes = 0;
    await sendProbeRequest(this.endpoint, Buffer.concat(requestChunks), (response) => {
      grpc.receive(response.subarray(readBytes));
      readBytes = response.length;
      return outcome.status !== undefined;
    }, this.options);
    const { reply, status } = outcome;
    if (!status) throw new ClosedByPeerError("it closed the connection");
    if (status.code !== StatusCode.ok) throw new StatusError(status);
    if (!reply) throw new Error(`${method.path} ended without a reply`);
    return reply;
  }
}
