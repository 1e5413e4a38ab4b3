import type { Host } from "../../../client/host.ts";
import { iterateUntried, type RemovalOutcome, tryServersInOrder } from "../../../client/retry.ts";
import type { Method } from "../../../protocols/grpc/connection.ts";
import type { KeySpace } from "../wire/keys.ts";
import { API, type LeaseId, type Login, toNumber } from "../wire/messages.ts";
import { Channel, type ChannelListener, type ChannelOptions } from "./channel.ts";
import { LeaseInspector } from "./session_inspector.ts";

/** Longer than a member's own request timeout, with etcd's default timers. */
const TIMEOUT_MS = 8000;

type AdminListener = ChannelListener & Pick<ChannelOptions, "onFatalStatus">;

/** Revokes leases and deletes keys as a third party, bypassing the links. */
export class AdminClient {
  readonly leaseInspector: LeaseInspector = new LeaseInspector(this);

  constructor(
    readonly host: Host,
    readonly servers: number[],
    readonly keys: KeySpace,
    readonly login?: Login,
  ) {}

  revokeLease(id: LeaseId): Promise<void> {
    return this.#remove(API.revoke, { id }, () => true, "its lease had expired already");
  }

  deleteKey(key: string): Promise<void> {
    return this.#remove(API.delete, { key }, ({ count }) => toNumber(count) > 0);
  }

  /** The channel fails if its member has no leader, or sends nothing for `timeout`. */
  openChannel(server: number, timeout: number, listener: AdminListener): Channel {
    const timers = { timeout, backoff: timeout, maxBackoff: timeout };
    const settings = { ...timers, onSilence: "move", onCutOff: "move" } as const;
    const options = { settings, login: this.login, onFatalStatus: listener.onFatalStatus };
    return new Channel(this.host, server, options, listener);
  }

  #remove<Request, Reply>(
    method: Method<Request, Reply>,
    request: Request,
    wasFound: (reply: Reply) => boolean,
    absentMessage?: string,
  ): Promise<void> {
    return tryServersInOrder(iterateUntried(this.servers), ({ server, markSent }) => {
      const { promise, resolve, reject } = Promise.withResolvers<RemovalOutcome>();
      const onReply = (reply: Reply) => resolve(wasFound(reply) ? "removed" : "absent");
      const channel = this.openChannel(server, TIMEOUT_MS, {
        // A linearizable read goes first: a member that is paused, or whose leader is, would
        // hold the write and might apply it after another member has.
        onEstablished: (channel) =>
          channel.call(API.range, { key: this.keys.services.key, countOnly: true }, () => {
            markSent();
            channel.call(method, request, onReply, () => resolve("absent"));
          }),
        onFailed: () => resolve("failed"),
        onFatalStatus: ({ message }) => reject(new Error(message)),
      });
      return promise.finally(() => channel.close());
    }, absentMessage);
  }
}
