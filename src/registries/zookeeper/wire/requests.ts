import { setTimeout as sleep } from "node:timers/promises";
import type { ReplyCallback } from "./channel.ts";
import { type JuteReader, type JuteWriter, readIntAt } from "./jute.ts";
import type { NodePath } from "./path.ts";
import { Code, Op } from "./protocol.ts";
import type { Session } from "./session.ts";
import type { WatchKind } from "./watches.ts";

/** A session, or a single channel. */
export type Requester = Pick<Session, "beginRequest" | "namespace">;

const ANY_VERSION = -1;
const ALL_PERMISSIONS = 31;
const CREATE_MODES = { persistent: 0, ephemeral: 1, ephemeralSequential: 3 };
const WATCH_MODES = { persistent: 0, recursive: 1 };
const STAT_OFFSETS = { mzxid: 8, mtime: 24, ephemeralOwner: 44 };
/** ACL scheme and id. The server expands `auth` to the identities of the node's creator. */
const [ANYONE, CREATOR] = [["world", "anyone"], ["auth", ""]]
  .map((texts) => texts.map((text) => new TextEncoder().encode(text)));

type CreateMode = keyof typeof CREATE_MODES;

/** Begins a request and writes `path`, prefixed with the namespace root. */
function beginPathRequest(requester: Requester, op: number, path: NodePath, reply: ReplyCallback) {
  const { root } = requester.namespace;
  return requester.beginRequest(op, reply).writeConcatenated(root.bytes, path.bytes);
}

function writeNode(
  writer: JuteWriter,
  { namespace }: Requester,
  data: Uint8Array,
  mode: CreateMode,
): JuteWriter {
  const [scheme, id] = namespace.identity ? CREATOR : ANYONE;
  return writer.writeBuffer(data).writeInt(1).writeInt(ALL_PERMISSIONS)
    .writeBuffer(scheme).writeBuffer(id).writeInt(CREATE_MODES[mode]);
}

export function createNode(
  requester: Requester,
  path: NodePath,
  data: Uint8Array,
  mode: CreateMode,
  reply: ReplyCallback,
): void {
  writeNode(beginPathRequest(requester, Op.create, path, reply), requester, data, mode).endFrame();
}

export function deleteNode(requester: Requester, path: NodePath, reply: ReplyCallback): void {
  beginPathRequest(requester, Op.delete, path, reply).writeInt(ANY_VERSION).endFrame();
}

export function setData(
  requester: Requester,
  path: NodePath,
  data: Uint8Array,
  reply: ReplyCallback,
): void {
  beginPathRequest(requester, Op.setData, path, reply).writeBuffer(data).writeInt(ANY_VERSION)
    .endFrame();
}

/** Makes the session's later reads reflect every write that the leader has received so far. */
export function sendSync(requester: Requester, path: NodePath, reply: ReplyCallback): void {
  beginPathRequest(requester, Op.sync, path, reply).endFrame();
}

/** Deletes `path` and creates it as an ephemeral node in one transaction: no reader sees a gap. */
export function replaceNode(
  requester: Requester,
  path: NodePath,
  data: Uint8Array,
  reply: ReplyCallback,
): void {
  const writer = requester.beginRequest(
    Op.multi,
    (code, body) => reply(code || findMultiError(body), body),
  );
  const writeHeader = (op: number, last = false) =>
    writer.writeInt(op).writeBool(last).writeInt(-1);
  const beginOperation = (op: number) =>
    writeHeader(op).writeConcatenated(requester.namespace.root.bytes, path.bytes);
  beginOperation(Op.delete).writeInt(ANY_VERSION);
  writeNode(beginOperation(Op.create), requester, data, "ephemeral");
  writeHeader(-1, true).endFrame();
}

/** The reply to a failed multi has the code `ok`, and an error result for each operation. */
function findMultiError(results: JuteReader): number {
  while (results.readInt() === -1 && !results.readBool()) {
    results.skip(4);
    const code = results.readInt();
    if (code !== Code.ok) return code;
  }
  return Code.ok;
}

/** Wraps `reply` to record the watch that the server set. Its kind depends on the reply code. */
function trackWatch(
  session: Session,
  path: NodePath,
  reply: ReplyCallback,
  kindIfPresent: WatchKind,
  kindIfAbsent?: WatchKind,
) {
  return (code: number, body: JuteReader) => {
    if (code === Code.ok) session.watches.add(kindIfPresent, path.text);
    else if (code === Code.noNode && kindIfAbsent) session.watches.add(kindIfAbsent, path.text);
    reply(code, body);
  };
}

export function sendRead(
  requester: Requester,
  op: number,
  path: NodePath,
  watch: boolean,
  reply: ReplyCallback,
): void {
  beginPathRequest(requester, op, path, reply).writeBool(watch).endFrame();
}

/** The reply body is the data, followed by a stat. */
export function getData(session: Session, path: NodePath, watch: boolean, reply: ReplyCallback) {
  const onReply = watch ? trackWatch(session, path, reply, "data") : reply;
  sendRead(session, Op.getData, path, watch, onReply);
}

/** The reply body is a count, followed by the names. */
export function getChildren(
  session: Session,
  path: NodePath,
  watch: boolean,
  reply: ReplyCallback,
): void {
  const onReply = watch ? trackWatch(session, path, reply, "child") : reply;
  sendRead(session, Op.getChildren, path, watch, onReply);
}

/** Sets a one-shot watch on a node, whether it exists or not. */
export function watchExistence(session: Session, path: NodePath, reply: ReplyCallback): void {
  sendRead(session, Op.exists, path, true, trackWatch(session, path, reply, "data", "exist"));
}

export function addWatch(
  session: Session,
  path: NodePath,
  mode: keyof typeof WATCH_MODES,
  reply: ReplyCallback,
): void {
  beginPathRequest(session, Op.addWatch, path, trackWatch(session, path, reply, mode))
    .writeInt(WATCH_MODES[mode]).endFrame();
}

/** Returns the owner's session id from the stat at the cursor, or 0 for a persistent node. */
export function readEphemeralOwner(stat: JuteReader): bigint {
  stat.skip(STAT_OFFSETS.ephemeralOwner);
  return stat.readLong();
}

/** Identifies a write by the low bits of `mzxid` and `mtime`. A zxid alone repeats after a wipe. */
export function readWriteId({ bytes, offset }: JuteReader): number {
  return (readIntAt(bytes, offset + STAT_OFFSETS.mzxid + 4) >>> 0) * 2 ** 20 +
    (readIntAt(bytes, offset + STAT_OFFSETS.mtime + 4) & 0xfffff);
}

export const THROTTLE_RETRY = { initialDelayMs: 20, maxDelayMs: 2000, timeoutMs: 30_000 };

/** Repeats `attempt` with exponential back-off while it is throttled, and returns its last result. */
export async function retryThrottled<Result>(
  attempt: () => Promise<Result | typeof Code.throttled>,
  signal?: AbortSignal,
): Promise<Result | typeof Code.throttled> {
  const { initialDelayMs, maxDelayMs, timeoutMs } = THROTTLE_RETRY;
  const deadline = performance.now() + timeoutMs;
  for (let delayMs = initialDelayMs;; delayMs = Math.min(2 * delayMs, maxDelayMs)) {
    const result = await attempt();
    if (result !== Code.throttled || performance.now() >= deadline) return result;
    // Jitter prevents the requests of a throttled batch from being retried simultaneously.
    await sleep(delayMs * Math.random(), undefined, { signal });
  }
}
