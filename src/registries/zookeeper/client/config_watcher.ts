import { parseRevision } from "../../../client/payload.ts";
import type { ConfigView } from "../../../client/view.ts";
import type { NodePath } from "../wire/path.ts";
import { Code } from "../wire/protocol.ts";
import { getData, watchExistence } from "../wire/requests.ts";
import type { Session } from "../wire/session.ts";
import { TaskRetry } from "./component.ts";
import { getConfigPath } from "./znodes.ts";

/** Watches one configuration key. If its node is deleted, the view keeps the last value. */
export class ConfigWatcher {
  readonly #path: NodePath;
  readonly #retry: TaskRetry;

  /** `onRead` is called after each complete read. */
  constructor(readonly session: Session, readonly view: ConfigView, readonly onRead: () => void) {
    this.#path = getConfigPath(view.key);
    this.#retry = new TaskRetry(session, () => this.#readValue());
  }

  onConnected(): void {
    this.#readValue();
  }

  onWatchEvent(_type: number, path: string): void {
    if (path === this.#path.text) this.#readValue();
  }

  #readValue(): void {
    getData(this.session, this.#path, true, (code, reply) => {
      if (this.#handleError(code)) return;
      if (code === Code.noNode) return this.#watchCreation();
      this.view.set(parseRevision(reply.readBuffer()) ?? 0);
      this.#reportSynchronized();
    });
  }

  #watchCreation(): void {
    watchExistence(this.session, this.#path, (code) => {
      if (this.#handleError(code)) return;
      if (code === Code.ok) this.#readValue();
      else this.#reportSynchronized();
    });
  }

  #handleError(code: number): boolean {
    return !this.session.connected || this.#retry.handleError(code);
  }

  #reportSynchronized(): void {
    this.#retry.reset();
    this.onRead();
  }
}
