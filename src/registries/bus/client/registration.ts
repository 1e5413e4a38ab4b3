import type { ClientSpec } from "../../../client/client_driver.ts";
import type { ClientSettings } from "../settings.ts";
import type { ClientRequest, EntryKey } from "../wire/protocol.ts";
import type { ClientComponent } from "./centre_session.ts";
import type { Message } from "./message_decoder.ts";

/** Keeps one payload at `entryKey`. Each `register` request has a new version. */
export class Registration implements ClientComponent {
  #version = 0;
  #wasRefused = false;
  #wasStored = false;
  #payload: string;
  #pendingAcks: (() => void)[];

  constructor(
    readonly spec: ClientSpec<ClientSettings>,
    readonly entryKey: EntryKey,
    readonly permanent: boolean,
    payload: string,
    onStored: () => void,
    /** Called each time that the bus has stored it, after any report of a lost lease. */
    readonly onLeased?: () => void,
  ) {
    this.#payload = payload;
    this.#pendingAcks = [onStored];
  }

  update(payload: string, onStored: () => void): ClientRequest[] {
    this.#payload = payload;
    this.#pendingAcks.push(onStored);
    return this.getInitialRequests();
  }

  createWithdrawal(): ClientRequest & { version: number } {
    return { op: "withdraw", ...this.entryKey, version: this.#nextVersion() };
  }

  getInitialRequests(): ClientRequest[] {
    const { entryKey, permanent } = this;
    this.#wasRefused = false;
    const version = this.#nextVersion();
    return [{ op: "register", ...entryKey, version, payload: this.#payload, permanent }];
  }

  getPeriodicRequests(): ClientRequest[] {
    return this.#wasRefused ? this.getInitialRequests() : [];
  }

  handleMessage(message: Message): ClientRequest[] {
    if (!("version" in message) || message.list !== this.entryKey.list) return [];
    if (message.op === "stored") {
      if (message.lapsed && this.#wasStored && !this.permanent) this.spec.observer.onSessionLost();
      this.#wasStored = true;
      this.onLeased?.();
    }
    if (message.version !== this.#version) return [];
    if (message.op === "stored") {
      for (const onStored of this.#pendingAcks.splice(0)) onStored();
      return [];
    }
    // A sequence can continue from `held`. With timestamps, the next renewal retries.
    this.#wasRefused = true;
    if (this.spec.settings.version === "timestamp") return [];
    this.#version = message.held;
    return this.getInitialRequests();
  }

  #nextVersion(): number {
    const { settings, host } = this.spec;
    if (settings.version === "sequence") return ++this.#version;
    return this.#version = host.getWallClockMs();
  }
}
