import type { Host } from "../../../client/host.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { Timer } from "../../../client/timers.ts";
import type { Connection } from "../../../network/connection.ts";
import {
  type CallHandler,
  GrpcConnection,
  type Method,
  type Status,
  StatusCode,
} from "../../../protocols/grpc/connection.ts";
import type { ClientSettings } from "../settings.ts";
import { isStaleToken, isTransient, MAX_TOKEN_REFRESHES } from "../wire/errors.ts";
import {
  API,
  DEFAULT_HEADERS,
  type Login,
  REQUIRE_LEADER_HEADERS,
  type WatchRequest,
  type WatchResponse,
} from "../wire/messages.ts";
import { Watches } from "./watches.ts";

export interface ChannelOptions {
  settings: Pick<ClientSettings, "timeout" | "onSilence" | "onCutOff" | "backoff" | "maxBackoff">;
  login?: Login;
  /** Called for each error status that every member would return. */
  onFatalStatus(status: Status): void;
}

export interface WatchStream {
  send(request: WatchRequest): void;
  cancel(): void;
  /** Calls `retry` after a login if `reason` is a stale token, and otherwise fails the channel. */
  recoverFromRejection(reason: string, refreshCount: number, retry: () => void): void;
}

export interface ChannelListener {
  onEstablished(channel: Channel): void;
  /** Called at most once, and not after `close`. */
  onFailed(channel: Channel): void;
}

/**
 * One connection to one member. Any failure of that member fails the whole channel. Its calls and
 * timers are then dropped without a callback, and their owners restart on the next channel.
 */
export class Channel {
  readonly watches = new Watches(this);
  hasServedCall = false;
  readonly #connection: Connection;
  #grpc?: GrpcConnection;
  #token?: string;
  /** Called when the login in flight has succeeded. */
  readonly #tokenCallbacks: (() => void)[] = [];
  #isClosed = false;
  #pendingReplyCount = 0;
  /** The later of the last read and the start of the wait for a reply. */
  #silentSince = 0;
  #silenceTimer?: Timer;

  constructor(
    readonly host: Host,
    server: number,
    readonly options: ChannelOptions,
    readonly listener: ChannelListener,
  ) {
    this.expectReply();
    this.#connection = host.connect(server, {
      onOpen: () => {
        this.#grpc = new GrpcConnection({
          write: (bytes) => this.#isClosed || this.#connection.write(bytes),
          onHandshake: () => this.#onHandshake(),
        });
      },
      onData: (bytes) => {
        if (this.#pendingReplyCount > 0) this.#silentSince = host.now();
        this.#grpc!.receive(bytes);
      },
      onClose: () => this.fail(),
    });
  }

  /** Retries until it succeeds. Calls `onNotFound` if `request` names an unknown lease. */
  call<Request, Reply>(
    method: Method<Request, Reply>,
    request: Request,
    onReply: (reply: Reply) => void,
    onNotFound?: () => void,
    failureCount = 0,
    refreshCount = 0,
  ): void {
    const token = this.#token;
    this.expectReply();
    this.#open(method, {
      onReply: (reply) => {
        this.hasServedCall = true;
        onReply(reply);
      },
      onEnd: (status) => {
        this.markReplied();
        const { code } = status;
        if (code === StatusCode.ok) return;
        if (code === StatusCode.notFound && onNotFound) return onNotFound();
        const retry = (failureCount: number, refreshCount: number) =>
          this.call(method, request, onReply, onNotFound, failureCount, refreshCount);
        if (this.#canRefreshToken(status.message, refreshCount)) {
          return this.#refreshToken(token, () => retry(failureCount, refreshCount + 1));
        }
        if (code === StatusCode.unavailable || code === StatusCode.unauthenticated) {
          return this.fail();
        }
        if (!isTransient(status)) this.options.onFatalStatus(status);
        scheduleRetry(this.host, this.options.settings, failureCount, () => {
          if (!this.#isClosed) retry(failureCount + 1, 0);
        });
      },
    })(request, true);
  }

  /**
   * Opens a streaming call for the life of the connection, and returns its send function. If the
   * member ends it for a stale token, it is reopened after a login, and the unanswered requests are
   * sent again. Each request must have exactly one reply.
   */
  openStream<Request, Reply>(
    method: Method<Request, Reply>,
    onReply: (reply: Reply) => void,
  ): (request: Request) => void {
    const unanswered: Request[] = [];
    let send: ((request: Request) => void) | undefined;
    let refreshCount = 0;
    const open = () => {
      const token = this.#token;
      send = this.#open(method, {
        onReply(message) {
          unanswered.shift();
          refreshCount = 0;
          onReply(message);
        },
        onEnd: (status) => {
          send = undefined;
          if (this.#canRefreshToken(status.message, refreshCount++)) {
            this.#refreshToken(token, open);
          } else this.fail();
        },
      });
      for (const request of unanswered) send(request);
    };
    open();
    return (request) => {
      unanswered.push(request);
      send?.(request);
    };
  }

  /** A watch stream keeps the token that it was opened with, and outlives that token. */
  openWatchStream(onReply: (response: WatchResponse) => void): WatchStream {
    const token = this.#token;
    const send = this.#open(API.watch, { onReply, onEnd: () => this.fail() });
    const streamId = this.#grpc!.lastStreamId;
    return {
      send,
      cancel: () => this.#grpc!.cancelCall(streamId),
      recoverFromRejection: (reason, refreshCount, retry) =>
        this.#canRefreshToken(reason, refreshCount)
          ? this.#refreshToken(token, retry)
          : this.fail(),
    };
  }

  schedule(delayMs: number, callback: () => void): Timer {
    return this.host.schedule(delayMs, () => this.#isClosed || callback());
  }

  /** Applies `settings.timeout` to the member's silence until the matching `markReplied`. */
  expectReply(): void {
    const { onSilence, timeout } = this.options.settings;
    if (this.#pendingReplyCount++ === 0) this.#silentSince = this.host.now();
    if (onSilence === "move") {
      this.#silenceTimer ??= this.schedule(timeout, () => this.#checkSilence());
    }
  }

  markReplied(): void {
    if (--this.#pendingReplyCount > 0) return;
    this.#silenceTimer?.cancel();
    this.#silenceTimer = undefined;
  }

  fail(): void {
    if (this.#isClosed) return;
    this.close();
    this.listener.onFailed(this);
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#grpc?.discardCalls();
    this.host.disconnect(this.#connection);
  }

  #open<Request, Reply>(method: Method<Request, Reply>, handler: CallHandler<Reply>) {
    const [grpc, token] = [this.#grpc!, this.#token];
    // Some releases reject a login that carries a stale token.
    if (method.path === API.logIn.path) return grpc.openCall(method, handler, DEFAULT_HEADERS);
    const { onCutOff } = this.options.settings;
    const headers = onCutOff === "move" ? REQUIRE_LEADER_HEADERS : DEFAULT_HEADERS;
    return grpc.openCall(method, handler, headers, token ? { token } : undefined);
  }

  #onHandshake(): void {
    const notifyEstablished = () => this.listener.onEstablished(this);
    this.markReplied();
    if (this.options.login) this.#refreshToken(undefined, notifyEstablished);
    else notifyEstablished();
  }

  #canRefreshToken(message: string, refreshCount: number): boolean {
    return this.#token !== undefined && isStaleToken(message) && refreshCount < MAX_TOKEN_REFRESHES;
  }

  /** Calls `callback` once the token is newer than `staleToken`. Callers share a login. */
  #refreshToken(staleToken: string | undefined, callback: () => void): void {
    if (this.#token !== staleToken) return callback();
    if (this.#tokenCallbacks.push(callback) > 1) return;
    const onToken = ({ token }: { token: string }) => {
      this.#token = token;
      for (const callback of this.#tokenCallbacks.splice(0)) if (!this.#isClosed) callback();
    };
    // The login itself must not wait for a refresh.
    this.call(API.logIn, this.options.login!, onToken, undefined, 0, MAX_TOKEN_REFRESHES);
  }

  #checkSilence(): void {
    const remainingMs = this.#silentSince + this.options.settings.timeout - this.host.now();
    if (remainingMs <= 0) this.fail();
    else this.#silenceTimer = this.schedule(remainingMs, () => this.#checkSilence());
  }
}

/** One task of a client. It restarts on each channel, since calls do not outlive a channel. */
export interface ClientComponent {
  onConnected(channel: Channel): void;
  onDisconnected?(): void;
  onLeaseGranted?(): void;
}
