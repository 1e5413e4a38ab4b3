import type { KeyRange, WatchEvent, WatchResponse } from "../wire/messages.ts";
import type { Channel, WatchStream } from "./channel.ts";

export interface Watcher {
  onEvents(events: WatchEvent[]): void;
  /** The watch has ended, because undelivered revisions were compacted. */
  onCompacted(): void;
}

interface Watch {
  request: KeyRange & { from: number; id: number };
  watcher: Watcher;
  refreshCount: number;
  /** Absent while it waits for a new token. */
  stream?: Stream;
}

interface Stream extends WatchStream {
  /** The watches whose creation awaits a reply, in order: a rejection has no watch id. */
  pending: Watch[];
}

/**
 * All watches of a channel, which share one stream. A stream whose token is stale keeps its
 * watches but accepts no more, so later ones go to a new stream.
 */
export class Watches {
  readonly #watches = new Map<number, Watch>();
  #currentStream?: Stream;
  #lastId = 0;

  constructor(readonly channel: Channel) {}

  /** Watches `range` for events after `revision`. Returns a function that cancels the watch. */
  add(range: KeyRange, revision: number, watcher: Watcher): () => void {
    const id = ++this.#lastId;
    const request = { ...range, from: revision + 1, id };
    const watch: Watch = { request, watcher, refreshCount: 0 };
    this.#watches.set(id, watch);
    this.#sendCreate(watch);
    return () => {
      if (!this.#watches.delete(id) || !watch.stream) return;
      watch.stream.send({ cancel: { id } });
      this.#cancelIfUnused(watch.stream);
    };
  }

  #sendCreate(watch: Watch): void {
    const stream = watch.stream = this.#currentStream ??= this.#openStream();
    stream.pending.push(watch);
    this.channel.expectReply();
    stream.send({ create: watch.request });
  }

  #openStream(): Stream {
    const onResponse = (response: WatchResponse) => {
      if (response.created) this.#onCreateReply(stream, response);
      else this.#onEvents(response);
      if (response.created || response.canceled) this.#cancelIfUnused(stream);
    };
    const stream: Stream = { ...this.channel.openWatchStream(onResponse), pending: [] };
    return stream;
  }

  #onCreateReply(stream: Stream, { canceled, cancelReason }: WatchResponse): void {
    const watch = stream.pending.shift()!;
    this.channel.markReplied();
    if (!canceled) return;
    watch.stream = undefined;
    if (stream === this.#currentStream) this.#currentStream = undefined;
    stream.recoverFromRejection(cancelReason, watch.refreshCount++, () => {
      if (this.#watches.has(watch.request.id)) this.#sendCreate(watch);
    });
  }

  #onEvents({ id, canceled, events }: WatchResponse): void {
    const watcher = this.#watches.get(id)?.watcher;
    if (events.length > 0) watcher?.onEvents(events);
    if (!canceled) return;
    this.#watches.delete(id);
    watcher?.onCompacted();
  }

  #cancelIfUnused(stream: Stream): void {
    if (stream === this.#currentStream || stream.pending.length > 0) return;
    if (this.#watches.values().every((watch) => watch.stream !== stream)) stream.cancel();
  }
}
