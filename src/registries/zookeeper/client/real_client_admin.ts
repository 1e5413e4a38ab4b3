import type {
  RealClientAdmin,
  RealClientAdminSpec,
  SessionHandle,
  SessionInspector,
} from "../../../client/client_driver.ts";
import { FrameDecoder } from "../../../protocols/framing.ts";
import { type ConnectResponse, parseConnectResponse } from "../wire/channel.ts";
import { FRAME_FORMAT, JuteReader, readIntAt } from "../wire/jute.ts";
import { NodePath } from "../wire/path.ts";
import { Xid } from "../wire/protocol.ts";
import type { AdminClient } from "./admin_client.ts";

/** The lengths of a handshake response: a 16-byte password, with or without the read-only flag. */
const HANDSHAKE_BYTES = [36, 37];
const EVICTION_TIMEOUT_MS = 6000;

type ObservedSession = SessionHandle<bigint> & { renewedAt: number };

/** Whether `bytes` starts with the header of a watch event, which renews no session. */
function startsWithEvent(bytes: Uint8Array): boolean {
  return bytes.length >= 8 && readIntAt(bytes, 4) === Xid.event;
}

/** Expires and evicts a real client, whose sessions it parses from the proxied handshakes. */
export class ZooKeeperRealClientAdmin implements RealClientAdmin {
  readonly sessions: ObservedSession[] = [];
  readonly #handshakes = new Map<bigint, ConnectResponse & { server: number }>();

  constructor(
    readonly spec: RealClientAdminSpec,
    readonly adminClient: AdminClient,
    readonly inspector: SessionInspector<bigint>,
  ) {}

  tapConnection(server: number): (bytes: Uint8Array) => void {
    let awaitingHandshake = true;
    let session: ObservedSession | undefined;
    const frames = new FrameDecoder(FRAME_FORMAT, (bytes, start, end) => {
      const response = awaitingHandshake && HANDSHAKE_BYTES.includes(end - start) &&
        parseConnectResponse(new JuteReader(bytes, start, end));
      awaitingHandshake = false;
      if (!response) return;
      const { credentials: { id }, timeout } = response;
      this.#handshakes.set(id, { ...response, server });
      session = this.sessions.find(({ key }) => key === id);
      if (!session) {
        session = { inspector: this.inspector, key: id, timeoutMs: timeout, renewedAt: 0 };
        this.sessions.push(session);
      }
      this.spec.onSessionGranted(timeout);
    }, Math.max(...HANDSHAKE_BYTES));
    return (bytes) => {
      if (awaitingHandshake && !frames.push(bytes)) awaitingHandshake = false;
      if (session && !startsWithEvent(bytes)) session.renewedAt = this.adminClient.host.now();
    };
  }

  /** Closes every observed session. One success is enough, because some may have ended already. */
  async expire(): Promise<void> {
    const results = await Promise.allSettled(
      [...this.#handshakes].map(async ([id, { credentials, timeout, server }]) => {
        await this.adminClient.closeSession(credentials, timeout, server);
        this.#handshakes.delete(id);
      }),
    );
    if (results.some(({ status }) => status === "fulfilled")) return;
    throw results.findLast((result) => "reason" in result)?.reason ??
      new Error("it had no session");
  }

  evict(path: string): Promise<void> {
    return this.adminClient.deleteNode(new NodePath(path), EVICTION_TIMEOUT_MS);
  }
}
