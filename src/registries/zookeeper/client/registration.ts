import { Buffer } from "node:buffer";
import type { ClientSettings } from "../settings.ts";
import type { JuteReader } from "../wire/jute.ts";
import type { NodePath } from "../wire/path.ts";
import { Code } from "../wire/protocol.ts";
import {
  createNode,
  deleteNode,
  getData,
  readEphemeralOwner,
  replaceNode,
  setData,
} from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";
import { TaskRetry } from "./component.ts";
import type { Znode } from "./znode_schemas.ts";
import { createParentNodes } from "./znodes.ts";

export type ReconcilePolicy = Pick<
  ClientSettings,
  "onExisting" | "onNodeLoss" | "onReconnect" | "folders"
>;

/**
 * Maintains one znode in a loop: read it, correct any difference, and read it again.
 * With `onNodeLoss: restore`, each read sets a watch that triggers the next read.
 */
export class Registration {
  readonly #retry: TaskRetry;
  #node: Znode;
  /** Paths that an update replaced, and that are not yet deleted. */
  #obsoletePaths: NodePath[] = [];
  #isReadPending = false;
  /** True from the start of a creation until a read confirms the node. */
  #registering = false;
  /** The last create failed with `nodeExists`. The node may belong to this session. */
  #collided = false;
  #parentsMissing = false;
  #everStored = false;
  #storeCallbacks: (() => void)[];

  /** `onStored` is called when a read first matches `node`. */
  constructor(
    readonly session: Session,
    node: Znode,
    readonly policy: ReconcilePolicy,
    onStored: () => void,
    readonly mode: "ephemeral" | "persistent" = "ephemeral",
  ) {
    this.#retry = new TaskRetry(session, () => this.#readState());
    this.#node = node;
    this.#storeCallbacks = [onStored];
  }

  get path(): NodePath {
    return this.#node.path;
  }

  onConnected(isNewSession: boolean): void {
    if (isNewSession || this.policy.onReconnect === "register") this.#createNode();
    if (this.#restoresNode || this.#registering || this.#storeCallbacks.length > 0) {
      this.#readState();
    }
  }

  onWatchEvent(_type: number, path: string): void {
    if (path === this.path.text && this.#restoresNode) this.#readState();
  }

  update(node: Znode, onStored: () => void): void {
    const isIdle = this.#storeCallbacks.length === 0 && !this.#isReadPending;
    const moved = node.path.text !== this.path.text;
    if (moved) this.#obsoletePaths.push(this.path);
    this.#registering ||= moved;
    this.#node = node;
    this.#storeCallbacks.push(onStored);
    if (!this.session.connected) return;
    if (moved) this.#createNode();
    else if (isIdle) setData(this.session, node.path, node.data, this.#onWriteReply);
    this.#readState();
  }

  get #restoresNode(): boolean {
    return this.policy.onNodeLoss === "restore";
  }

  readonly #onWriteReply = (code: number) => void this.#retry.handleError(code);

  #createNode(): void {
    this.#registering = true;
    createNode(this.session, this.path, this.#node.data, this.mode, (code) => {
      this.#parentsMissing = code === Code.noNode;
      this.#collided = code === Code.nodeExists;
      this.#onWriteReply(code);
    });
  }

  #readState(): void {
    // The pending reply reflects every event that arrives before it.
    if (this.#isReadPending) return;
    this.#isReadPending = true;
    const { path } = this;
    getData(this.session, path, this.#restoresNode, (code, reply) => {
      this.#isReadPending = false;
      if (this.#retry.shouldAbandon(code)) return;
      if (path.text !== this.path.text) return this.#readState();
      if (code === Code.noNode) return this.#reconcileMissingNode();
      if (this.#reconcile(reply) || this.#deleteObsoleteNodes()) return this.#readState();
      this.#registering = false;
      this.#everStored = true;
      this.#retry.reset();
      for (const onStored of this.#storeCallbacks.splice(0)) onStored();
    });
  }

  #reconcileMissingNode(): void {
    if (!this.#restoresNode && !this.#registering) return;
    if (this.#parentsMissing) {
      this.#parentsMissing = false;
      if (this.policy.folders === "once" && this.#everStored) return this.#retry.schedule();
      createParentNodes(this.session, this.path.getAncestors(), this.#onWriteReply);
    }
    this.#createNode();
    this.#readState();
  }

  /** Corrects the node that `reply` describes. Returns true if it sent a write. */
  #reconcile(reply: JuteReader): boolean {
    const session = this.session;
    const { path, data } = this.#node;
    const { onExisting } = this.policy;
    const isCurrent = Buffer.compare(reply.readBuffer(), data) === 0;
    const isOwned = this.mode === "persistent" || onExisting === "adopt" ||
      readEphemeralOwner(reply) === session.credentials!.id;
    const quits = onExisting === "recreate-or-quit";
    const recreates = (quits || onExisting === "recreate") && this.#collided;
    if (isOwned ? recreates : onExisting !== "take-over") {
      this.#collided = false;
      this.#registering = true;
      deleteNode(session, path, (code) => {
        if (quits && code === Code.noNode) this.#registering = false;
        this.#onWriteReply(code);
      });
      return true;
    }
    // A node owned by an earlier session would be deleted when that session expires.
    if (!isOwned) replaceNode(session, path, data, this.#onWriteReply);
    else if (!isCurrent) setData(session, path, data, this.#onWriteReply);
    return !isOwned || !isCurrent;
  }

  /** Returns true if it sent a delete. */
  #deleteObsoleteNodes(): boolean {
    for (const path of this.#obsoletePaths) {
      deleteNode(this.session, path, (code) => {
        if (!this.#retry.handleError(code)) {
          this.#obsoletePaths = this.#obsoletePaths.filter((other) => other !== path);
        }
      });
    }
    return this.#obsoletePaths.length > 0;
  }
}
