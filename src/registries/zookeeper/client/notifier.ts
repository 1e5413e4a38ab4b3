import type { Host } from "../../../client/host.ts";
import type { Timer } from "../../../client/timers.ts";
import type { View } from "../../../client/view.ts";
import type { ClientSettings } from "../settings.ts";
import type { NodePath } from "../wire/path.ts";
import { getChildren } from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";

/** Revisions by provider id. */
type Snapshot = Map<number, number>;

interface Notification {
  ready: boolean;
  deliver(): void;
}

/** Delivers lists to a view, subject to `spacing`, `whileSubscribing` and `emptyProtection`. */
export class Notifier {
  /** The watcher's current list. */
  readonly latest: Snapshot = new Map();
  readonly #queue: Notification[] = [];
  #notifiedAt = -Infinity;
  #emptyProtectionTimer?: Timer;

  constructor(
    readonly session: Session,
    readonly settings: ClientSettings,
    readonly thread: EventThread,
    readonly auxiliaryPaths: NodePath[],
    readonly view: View,
  ) {}

  /** Applies a subscription's initial list after `auxiliaryPaths` have been listed. */
  notifySubscribed(onApplied: () => void): void {
    const snapshot = new Map(this.latest);
    const deliver = () => {
      this.#apply(snapshot);
      onApplied();
    };
    if (this.settings.whileSubscribing === "apply") {
      return this.#listChildren(this.auxiliaryPaths, deliver);
    }
    const notification = { ready: false, deliver };
    this.#queue.push(notification);
    this.#listChildren(this.auxiliaryPaths, () => {
      notification.ready = true;
      this.#drain();
    });
  }

  notifyChanged(): void {
    const snapshot = new Map(this.latest);
    const { host } = this.session;
    const deliver = () =>
      this.thread.sleep(this.#notifiedAt + this.settings.spacing - host.now(), () => {
        this.#notifiedAt = host.now();
        this.#apply(snapshot);
      });
    this.#queue.push({ ready: true, deliver });
    this.#drain();
  }

  #listChildren([path, ...rest]: NodePath[], done: () => void): void {
    if (!path || !this.session.connected) return done();
    getChildren(this.session, path, true, () => this.#listChildren(rest, done));
  }

  #drain(): void {
    while (this.#queue[0]?.ready) this.thread.run(this.#queue.shift()!.deliver);
  }

  #apply(snapshot: Snapshot): void {
    const { emptyProtection } = this.settings;
    if (snapshot.size > 0 || emptyProtection === 0) return this.#updateView(snapshot);
    if (emptyProtection === "forever") return;
    const updateView = () => this.#updateView(snapshot);
    this.#emptyProtectionTimer ??= this.session.host.schedule(emptyProtection, updateView);
  }

  #updateView(snapshot: Snapshot): void {
    this.#emptyProtectionTimer?.cancel();
    this.#emptyProtectionTimer = undefined;
    this.view.replaceAll(snapshot);
  }
}

/** Models a client's single event thread: a listener that sleeps blocks all other listeners. */
export class EventThread {
  readonly #queue: (() => void)[] = [];
  #isSleeping = false;

  constructor(readonly host: Host) {}

  run(task: () => void): void {
    if (this.#isSleeping) this.#queue.push(task);
    else task();
  }

  /** Call only from a task passed to `run`. */
  sleep(ms: number, onWake: () => void): void {
    if (ms <= 0) return onWake();
    this.#isSleeping = true;
    this.host.schedule(ms, () => {
      this.#isSleeping = false;
      onWake();
      while (!this.#isSleeping && this.#queue.length > 0) this.#queue.shift()!();
    });
  }
}
