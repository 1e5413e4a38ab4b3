import { Queue } from "../../../client/queue.ts";
import { range } from "../../../common/collections.ts";
import type { ClientSettings } from "../settings.ts";
import type { JuteReader } from "../wire/jute.ts";
import { Code, Op, WatchEvent } from "../wire/protocol.ts";
import { addWatch, getChildren, sendRead, watchExistence } from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";
import { TaskRetry } from "./component.ts";
import { CURRENT, EntryStates, READING, STALE, UNKNOWN } from "./entry_states.ts";
import type { NodeMapping } from "./node_mapping.ts";
import type { Notifier } from "./notifier.ts";
import type { NodeEntry, ServiceNodeCache } from "./service_node_cache.ts";
import { createParentNodes } from "./znodes.ts";

interface WatcherOutputs {
  mapping: NodeMapping;
  /** Notified each time that `mapping` has received a complete list. */
  notifier?: Notifier;
  /** If set, it schedules one listing for all the events that arrive until the listing runs. */
  scheduleListing?: (list: () => void) => void;
  /** Called when the first listing and all of its nodes have been read. */
  onFirstRead: () => void;
}

/** Watches the provider nodes of one service. */
export class ServiceWatcher {
  readonly #mode: ClientSettings["watch"];
  readonly #mapping: NodeMapping;
  readonly #notifier?: Notifier;
  readonly #scheduleListing?: WatcherOutputs["scheduleListing"];
  readonly #retry: TaskRetry;
  readonly #watchesData: boolean;
  readonly #states: EntryStates;
  /** In request order. A storm has tens of thousands, so they share one reply callback. */
  readonly #pendingReads = new Queue<NodeEntry>();
  /** The entry indexes in the latest listing. */
  #listed?: readonly number[];
  #onFirstRead?: () => void;
  #isListingPending = false;
  #watchAdded = false;
  #isListingScheduled = false;
  /** Set from a subscribe call until its initial list is passed to the notifier. */
  #subscribePhase?: "listing" | "reading";
  /** The pending reads that must complete before the latest listing is complete. */
  #listingReadCount = 0;

  constructor(
    readonly session: Session,
    readonly cache: ServiceNodeCache,
    readonly settings: ClientSettings,
    outputs: WatcherOutputs,
  ) {
    this.#mode = settings.watch;
    this.#mapping = outputs.mapping;
    this.#notifier = outputs.notifier;
    this.#scheduleListing = outputs.scheduleListing;
    this.#onFirstRead = outputs.onFirstRead;
    this.#retry = new TaskRetry(session, () => this.#subscribe(false));
    this.#watchesData = settings.watch !== "recursive" && settings.onDataChange === "read";
    this.#states = new EntryStates(cache.entries);
    session.watches.addOwner(this.#states);
  }

  onConnected(isNewSession: boolean): void {
    if (isNewSession || this.#onFirstRead || this.settings.onReconnect !== "nothing") {
      this.#subscribe(isNewSession);
    }
  }

  onWatchEvent(type: number, path: string): void {
    if (type === WatchEvent.dataChanged && this.settings.onDataChange === "ignore") return;
    if (path === this.cache.parentPath.text) return this.#requestListing();
    const entry = this.cache.getEntry(path);
    if (!entry || entry.foreign) return;
    if (type !== WatchEvent.childrenChanged) this.#states.removeWatch(entry.index);
    const state = this.#states.get(entry.index);
    if (state === READING) return;
    const deleted = type === WatchEvent.deleted;
    if (deleted && this.settings.onDeletion === "drop" && !this.#scheduleListing) {
      this.#removeEntry(entry);
      return this.#notify();
    }
    // A deleted node may have been replaced in the same transaction, so the event removes nothing:
    // the next listing or read does.
    const triggersListing = deleted && this.#mode !== "recursive";
    if (!triggersListing && !this.#scheduleListing) return this.#readEntry(entry);
    if (state === CURRENT) this.#states.set(entry.index, STALE);
    if (!triggersListing) this.#requestListing();
  }

  #subscribe(isNewSession: boolean): void {
    const { parentPath, auxiliaryPaths } = this.cache;
    if (this.settings.folders === "once" && !this.#listed) {
      const paths = [...parentPath.getAncestors(), parentPath, ...auxiliaryPaths];
      createParentNodes(this.session, paths, (code) => this.#retry.handleError(code));
    }
    // Restored one-shot watches report missed changes. Recursive ones do not.
    if (isNewSession || this.#mode === "recursive") this.#states.markCurrentAsStale();
    if (isNewSession) this.#watchAdded = false;
    if (this.#mode !== "children" && !this.#watchAdded) {
      addWatch(this.session, parentPath, this.#mode, (code) => {
        this.#watchAdded = !this.#retry.handleError(code);
      });
    }
    this.#subscribePhase = "listing";
    this.#listChildren();
  }

  #requestListing(): void {
    if (!this.#scheduleListing) return this.#listChildren();
    if (this.#isListingScheduled) return;
    this.#isListingScheduled = true;
    this.#scheduleListing(() => {
      this.#isListingScheduled = false;
      if (this.session.connected) this.#listChildren();
    });
  }

  #listChildren(): void {
    // The pending reply reflects every event that arrives before it.
    if (this.#isListingPending) return;
    this.#isListingPending = true;
    getChildren(this.session, this.cache.parentPath, this.#mode === "children", this.#onListing);
  }

  readonly #onListing = (code: number, reply: JuteReader) => {
    this.#isListingPending = false;
    if (!this.session.connected || this.#retry.handleError(code)) return;
    this.#subscribePhase &&= "reading";
    // With `folders: once`, a missing parent is an unhandled error that leaves no watch.
    if (code === Code.noNode && this.settings.folders === "once" && this.#listed) return;
    const listed = code === Code.ok ? this.cache.readListing(reply, this.session.server) : [];
    const states = this.#states;
    for (let i = 0; i < listed.length; i++) {
      if (states.get(listed[i]) >= READING) continue;
      const entry = this.cache.entries[listed[i]];
      if (this.cache.schema.parseData) this.#readEntry(entry);
      else this.#storeEntry(entry, entry.revision);
    }
    // Unlisted entries are almost always in the previous listing, which spares a scan of all.
    if (listed.length < states.knownCount) this.#removeUnlisted(listed, this.#listed ?? []);
    if (listed.length < states.knownCount) {
      this.#removeUnlisted(listed, range(states.entries.length));
    }
    if (code === Code.noNode) this.#watchParentCreation();
    this.#listed = listed;
    this.#listingReadCount = this.#pendingReads.length;
    this.#notify();
    this.#checkSynchronized();
  };

  #removeUnlisted(listed: readonly number[], candidates: readonly number[]): void {
    const isListed = this.cache.getMembership(listed);
    for (let i = 0; i < candidates.length; i++) {
      const index = candidates[i];
      if (isListed[index]) continue;
      const state = this.#states.get(index);
      if (state === STALE || state === CURRENT) this.#removeEntry(this.cache.entries[index]);
    }
  }

  #watchParentCreation(): void {
    if (this.#mode !== "children") return;
    watchExistence(this.session, this.cache.parentPath, (code) => {
      if (!this.#retry.handleError(code) && code === Code.ok && this.session.connected) {
        this.#listChildren();
      }
    });
  }

  #readEntry(entry: NodeEntry): void {
    this.#states.set(entry.index, READING);
    this.#pendingReads.push(entry);
    sendRead(this.session, Op.getData, entry.path, this.#watchesData, this.#onData);
  }

  readonly #onData = (code: number, reply: JuteReader) => {
    const entry = this.#pendingReads.shift()!;
    if (this.#watchesData && code === Code.ok) this.#states.addWatch(entry.index);
    if (this.#listingReadCount > 0) this.#listingReadCount--;
    if (this.#retry.handleError(code)) return this.#states.set(entry.index, STALE);
    if (code === Code.noNode) this.#removeEntry(entry);
    else this.#storeEntry(entry, this.cache.readRevision(entry, reply));
    this.#notify();
    this.#checkSynchronized();
  };

  #storeEntry(entry: NodeEntry, revision: number | undefined): void {
    this.#states.set(entry.index, CURRENT);
    if (revision === undefined) this.#mapping.delete(entry);
    else this.#mapping.set(entry, revision);
  }

  #removeEntry(entry: NodeEntry): void {
    this.#states.set(entry.index, UNKNOWN);
    this.#mapping.delete(entry);
  }

  #notify(): void {
    if (!this.#notifier || this.#listingReadCount > 0 || this.#subscribePhase === "listing") return;
    if (!this.#subscribePhase) return this.#notifier.notifyChanged();
    this.#subscribePhase = undefined;
    this.#notifier.notifySubscribed(() => this.#reportFirstRead());
  }

  #checkSynchronized(): void {
    if (!this.#listed || this.#pendingReads.length > 0 || this.#retry.isScheduled) return;
    this.#retry.reset();
    if (!this.#notifier) this.#reportFirstRead();
  }

  #reportFirstRead(): void {
    this.#onFirstRead?.();
    this.#onFirstRead = undefined;
  }
}
