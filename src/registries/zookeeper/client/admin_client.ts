import type { Host } from "../../../client/host.ts";
import {
  type RemovalAttempt,
  type RemovalOutcome,
  tryServersInOrder,
} from "../../../client/retry.ts";
import { Channel, type ChannelOptions, type SessionCredentials } from "../wire/channel.ts";
import type { NamespaceConfig, NodePath } from "../wire/path.ts";
import { Code, Op } from "../wire/protocol.ts";
import { deleteNode, retryThrottled } from "../wire/requests.ts";

type SendRequest = (channel: Channel, onReply: (code: number) => void) => void;

/** Closes sessions and deletes nodes over direct connections, which bypass the proxy. */
export class AdminClient {
  constructor(
    readonly host: Host,
    readonly servers: number[],
    readonly namespace: NamespaceConfig,
  ) {}

  /** Resumes the session with `credentials` and closes it. Rejects with the reason on failure. */
  closeSession(credentials: SessionCredentials, timeout: number, owner: number): Promise<void> {
    // On the server `owner`, the handshake disconnects the client, whose reconnect races the request.
    const others = this.servers.filter((server) => server !== owner);
    const send: SendRequest = (channel, onReply) =>
      channel.beginRequest(Op.closeSession, onReply).endFrame();
    return tryServersInOrder(
      [...others, owner, owner, owner],
      (attempt) => this.#tryServer(attempt, timeout, send, credentials),
      "its session had expired already",
    );
  }

  deleteNode(path: NodePath, timeout: number): Promise<void> {
    const send: SendRequest = (channel, onReply) =>
      deleteNode(channel, path, (code) => {
        if (code === Code.connectionLoss) onReply(code);
        else channel.beginRequest(Op.closeSession, () => onReply(code)).endFrame();
      });
    const tryServer = (attempt: RemovalAttempt) => this.#tryServer(attempt, timeout, send);
    return tryServersInOrder([...this.servers], tryServer);
  }

  async #tryServer(
    { server, markSent }: RemovalAttempt,
    timeout: number,
    send: SendRequest,
    credentials?: SessionCredentials,
  ): Promise<RemovalOutcome> {
    const options: ChannelOptions = {
      namespace: this.namespace,
      credentials,
      lastZxid: 0n,
      sessionTimeout: timeout,
      connectTimeout: timeout,
      handshakeTimeout: timeout / this.servers.length,
      packetLimit: 1024,
    };
    const result = await retryThrottled(() =>
      new Promise<number | "expired" | "lost">((resolve) => {
        const channel: Channel = new Channel(this.host, server, options, {
          onEstablished() {
            markSent();
            send(channel, (code) => {
              resolve(code);
              channel.close();
            });
          },
          onWatchEvent() {},
          onEnded: resolve,
        });
      })
    );
    if (result === Code.ok) return "removed";
    if (result === "expired" || result === Code.noNode) return "absent";
    if (result === "lost" || result === Code.connectionLoss) return "failed";
    throw new Error(`the server returned error ${result}`);
  }
}
