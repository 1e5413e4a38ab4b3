import type { Host } from "../../../client/host.ts";
import { scheduleRetry } from "../../../client/retry.ts";
import type { Timer } from "../../../client/timers.ts";
import type { ClientSettings } from "../settings.ts";
import {
  Channel,
  type ChannelListener,
  type ReplyCallback,
  type SessionCredentials,
} from "./channel.ts";
import type { JuteWriter } from "./jute.ts";
import type { NamespaceConfig } from "./path.ts";
import { Code, EXPIRATION_TIMEOUT_RATIO, Op, Xid } from "./protocol.ts";
import { WatchSet } from "./watches.ts";

type SessionSettings = Pick<
  ClientSettings,
  "sessionTimeout" | "backoff" | "maxBackoff" | "packetLimit" | "redial" | "giveUp" | "onExpiry"
>;

export interface SessionListener {
  /** If `isNewSession` is true, the session has no ephemeral nodes and no watches. */
  onConnected(isNewSession: boolean): void;
  onDisconnected(): void;
  /** A connection attempt failed. Another attempt follows. */
  onConnectFailed(): void;
  /** A server reported the session as expired, or the `giveUp` timeout elapsed. */
  onSessionLost(): void;
  onWatchEvent(type: number, path: string): void;
}

/** Maintains a session across reconnects. `onExpiry` selects whether a lost session is replaced. */
export class Session implements ChannelListener {
  #channel?: Channel;
  #reconnectTimer?: Timer;
  #attemptCount = 0;
  #failureCount = 0;
  #lastZxid = 0n;
  #lastReceivedAt = 0;
  #lastEstablished?: Channel;
  #disconnectedAt = 0;
  #closing = false;
  credentials?: SessionCredentials;
  /** The negotiated session timeout, or the requested one before the first handshake. */
  timeout: number;
  readonly watches = new WatchSet();

  /** Connects immediately, and tries `servers` in round-robin order. */
  constructor(
    readonly host: Host,
    readonly servers: readonly number[],
    readonly settings: SessionSettings,
    readonly listener: SessionListener,
    readonly namespace: NamespaceConfig,
  ) {
    this.timeout = settings.sessionTimeout;
    this.#connect();
  }

  get connected(): boolean {
    return !this.#closing && this.#channel?.established === true;
  }

  /** The time of the last reply on this session. */
  get renewedAt(): number {
    return this.#lastEstablished?.lastReplyAt ?? 0;
  }

  /** The server of the current or most recent connection attempt. */
  get server(): number {
    return this.servers[(this.#attemptCount - 1) % this.servers.length];
  }

  /** Requires `connected`. The caller writes the body and ends the frame. */
  beginRequest(op: number, reply: ReplyCallback): JuteWriter {
    return this.#channel!.beginRequest(op, reply);
  }

  scheduleRetry(failureCount: number, retry: () => void): Timer {
    return scheduleRetry(this.host, this.settings, failureCount, retry);
  }

  /** Sends closeSession only if connected, as real clients do. */
  close(done: (acknowledged: boolean) => void): void {
    const connected = this.connected;
    this.#closing = true;
    this.#reconnectTimer?.cancel();
    const finish = (code: number) => {
      this.#channel?.close();
      done(code === Code.ok);
    };
    if (connected) this.beginRequest(Op.closeSession, finish).endFrame();
    else finish(Code.connectionLoss);
  }

  get #isPresumedExpired(): boolean {
    const { giveUp } = this.settings;
    const now = this.host.now();
    if (giveUp === "disconnected" && now - this.#disconnectedAt > this.timeout) return true;
    return giveUp !== "never" &&
      now - this.#lastReceivedAt > this.timeout * EXPIRATION_TIMEOUT_RATIO;
  }

  #connect(): void {
    if (this.credentials && this.#isPresumedExpired) this.#discardSession();
    if (this.#closing) return;
    this.#attemptCount++;
    const connectTimeout = this.timeout / this.servers.length;
    this.#channel = new Channel(this.host, this.server, {
      namespace: this.namespace,
      credentials: this.credentials,
      lastZxid: this.#lastZxid,
      sessionTimeout: this.settings.sessionTimeout,
      packetLimit: this.settings.packetLimit,
      connectTimeout,
      // Without a session that could expire, an early timeout would only add load to a busy server.
      handshakeTimeout: this.credentials ? connectTimeout : this.timeout,
    }, this);
  }

  onEstablished(credentials: SessionCredentials, timeout: number): void {
    const isNewSession = this.credentials === undefined;
    const channel = this.#lastEstablished = this.#channel!;
    this.credentials = credentials;
    this.timeout = timeout;
    this.#failureCount = 0;
    if (!isNewSession) {
      this.watches.restore(
        this.namespace.root.text,
        () => channel.beginPacket(Xid.setWatches, Op.setWatches2).writeLong(this.#lastZxid),
      );
    }
    this.listener.onConnected(isNewSession);
  }

  onWatchEvent(type: number, path: string): void {
    if (this.#closing) return;
    this.watches.removeTriggered(type, path);
    this.listener.onWatchEvent(type, path);
  }

  onEnded(reason: "expired" | "lost"): void {
    if (this.#closing) return;
    const channel = this.#channel!;
    if (channel === this.#lastEstablished) {
      this.#lastZxid = channel.lastZxid;
      this.#lastReceivedAt = channel.lastReceivedAt;
      this.#disconnectedAt = this.host.now();
      this.listener.onDisconnected();
    } else if (reason === "expired") {
      this.#discardSession();
    } else {
      this.listener.onConnectFailed();
      this.namespace.onAttemptFailed?.(this.server);
    }
    if (!this.#closing) this.#reconnectTimer = this.#scheduleReconnect(reason === "expired");
  }

  #scheduleReconnect(expired: boolean): Timer {
    const { redial, maxBackoff } = this.settings;
    const connect = () => this.#connect();
    if (redial === "backoff") return this.scheduleRetry(this.#failureCount++, connect);
    // A new session needs a new instance of the Java client, which connects immediately.
    if (expired) return this.host.schedule(0, connect);
    const triedAll = ++this.#failureCount % this.servers.length === 0;
    return this.host.schedule((this.host.random() + Number(triedAll)) * maxBackoff, connect);
  }

  #discardSession(): void {
    this.credentials = undefined;
    this.watches.clear();
    // After data loss, a server closes the connection of a client whose zxid is above its own.
    this.#lastZxid = 0n;
    this.#failureCount = 0;
    if (this.settings.onExpiry === "nothing") this.#closing = true;
    this.listener.onSessionLost();
  }
}
