import type { Lock } from "../../../client/client_driver.ts";
import { range } from "../../../common/collections.ts";
import type { JuteReader } from "../wire/jute.ts";
import type { NodePath } from "../wire/path.ts";
import { Code } from "../wire/protocol.ts";
import { createNode, deleteNode, getChildren, getData, sendSync } from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";
import { TaskRetry } from "./component.ts";
import { createParentNodes, NO_DATA } from "./znodes.ts";

interface QueueNode {
  name: string;
  sequence: number;
}

/**
 * A queue of ephemeral sequential nodes, in which each waiter watches its predecessor. Every
 * decision is based on a listing, so a lost reply needs no special handling.
 */
export class QueueLock implements Lock {
  readonly #retry: TaskRetry;
  #onAcquired?: (token: number) => void;
  #onReleased?: () => void;
  /** This client's node, while it holds the lock. */
  #heldPath?: NodePath;
  #isReadPending = false;

  constructor(readonly session: Session, readonly parentPath: NodePath) {
    this.#retry = new TaskRetry(session, () => this.#readQueue());
  }

  acquire(onAcquired: (token: number) => void): void {
    this.#onAcquired = onAcquired;
    if (this.session.connected) this.#enqueue();
  }

  release(onReleased: () => void): void {
    this.#onAcquired = undefined;
    this.#onReleased = onReleased;
    if (this.#heldPath && this.session.connected) {
      deleteNode(this.session, this.#heldPath, this.#onReply);
    }
    this.#heldPath = undefined;
    this.#readQueue();
  }

  onConnected(isNewSession: boolean): void {
    // A create sent through another server may not have replicated to this server yet.
    if (!isNewSession) sendSync(this.session, this.parentPath, this.#onReply);
    this.#readQueue();
  }

  onWatchEvent(): void {
    this.#readQueue();
  }

  /** Contains the session id, because a node of an earlier session could expire while held. */
  get #prefix(): string {
    return `${BigInt.asUintN(64, this.session.credentials!.id).toString(16)}-`;
  }

  readonly #onReply = (code: number) => void this.#retry.handleError(code);

  #enqueue(): void {
    const path = this.parentPath.getChild(this.#prefix);
    createNode(this.session, path, NO_DATA, "ephemeralSequential", this.#onReply);
    this.#readQueue();
  }

  #readQueue(): void {
    // A pending reply reflects every event that arrives before it.
    if (this.#isReadPending || !this.session.connected) return;
    if (!this.#onAcquired && !this.#onReleased) return;
    this.#isReadPending = true;
    getChildren(this.session, this.parentPath, false, (code, reply) => {
      this.#isReadPending = false;
      if (this.#retry.shouldAbandon(code)) return;
      const queue = code === Code.ok ? parseQueue(reply) : [];
      const own = queue.filter(({ name }) => name.startsWith(this.#prefix));
      if (this.#onReleased) return this.#dequeue(own);
      if (own.length > 0) return this.#acquireOrWatch(own[0], queue[queue.indexOf(own[0]) - 1]);
      if (code === Code.noNode) {
        const paths = [...this.parentPath.getAncestors(), this.parentPath];
        createParentNodes(this.session, paths, this.#onReply);
      }
      this.#enqueue();
    });
  }

  #acquireOrWatch(own: QueueNode, predecessor?: QueueNode): void {
    if (predecessor) {
      // Unlike `exists`, `getData` sets no watch on a node that is already deleted.
      return getData(this.session, this.parentPath.getChild(predecessor.name), true, (code) => {
        if (code === Code.noNode) this.#readQueue();
        else this.#onReply(code);
      });
    }
    const onAcquired = this.#onAcquired!;
    this.#onAcquired = undefined;
    this.#heldPath = this.parentPath.getChild(own.name);
    this.#retry.reset();
    onAcquired(own.sequence);
  }

  #dequeue(own: QueueNode[]): void {
    for (const { name } of own) {
      deleteNode(this.session, this.parentPath.getChild(name), this.#onReply);
    }
    if (own.length > 0) return this.#readQueue();
    const onReleased = this.#onReleased!;
    this.#onReleased = undefined;
    this.#retry.reset();
    onReleased();
  }
}

/** Returns the nodes in sequence order, omitting those without a sequence number. */
function parseQueue(listing: JuteReader): QueueNode[] {
  return range(listing.readInt()).flatMap(() => {
    const name = listing.readString();
    return /\d{10}$/.test(name) ? { name, sequence: Number(name.slice(-10)) } : [];
  }).sort((a, b) => a.sequence - b.sequence);
}
