import type { Timer } from "../../../client/timers.ts";
import type { ClientSettings } from "../settings.ts";
import { API, isSameId, type LeaseId, toNumber } from "../wire/messages.ts";
import type { Channel, ClientComponent } from "./channel.ts";

interface LeaseListener {
  /** `ttlMs` is the granted TTL, which may exceed `settings.lease`. */
  onGranted(id: LeaseId, ttlMs: number): void;
  onRenewed(): void;
  onLost(): void;
}

/** Obtains a lease and renews it. The lease is lost only when a server reports it unknown. */
export class Lease implements ClientComponent {
  /** Absent before a grant, and after a loss. */
  id?: LeaseId;
  #channel?: Channel;
  #keepAlive?: (request: { id: LeaseId }) => void;
  #renewalTimer?: Timer;
  #isRequired = true;

  constructor(readonly settings: ClientSettings, readonly listener: LeaseListener) {}

  onConnected(channel: Channel): void {
    this.#channel = channel;
    this.#keepAlive = undefined;
    if (this.id) this.#renew(this.id);
    else this.#requestGrant();
  }

  /** Call it when a server reports that `id` does not exist. */
  markLost(id: LeaseId): void {
    if (!isSameId(id, this.id)) return;
    this.#clear();
    this.#isRequired = this.settings.onExpiry === "renew";
    this.listener.onLost();
    this.#requestGrant();
  }

  /** Stops renewing and requesting leases. Returns the current lease's id. */
  detach(): LeaseId | undefined {
    const { id } = this;
    this.#isRequired = false;
    this.#clear();
    return id;
  }

  #clear(): void {
    this.id = undefined;
    this.#renewalTimer?.cancel();
  }

  #requestGrant(): void {
    if (!this.#isRequired) return;
    this.#channel!.call(API.grant, { seconds: this.settings.lease / 1000 }, ({ id, seconds }) => {
      if (!this.#isRequired) return;
      this.id = id;
      this.#scheduleRenewal(id);
      this.listener.onGranted(id, toNumber(seconds) * 1000);
    });
  }

  #scheduleRenewal(id: LeaseId): void {
    this.#renewalTimer = this.#channel!.schedule(this.settings.renewEvery, () => this.#renew(id));
  }

  #renew(id: LeaseId): void {
    const channel = this.#channel!;
    this.#keepAlive ??= channel.openStream(API.renew, ({ id, seconds }) => {
      channel.markReplied();
      channel.hasServedCall = true;
      if (toNumber(seconds) <= 0) return this.markLost(id);
      if (!isSameId(id, this.id)) return;
      this.listener.onRenewed();
      this.#scheduleRenewal(id);
    });
    channel.expectReply();
    this.#keepAlive({ id });
  }
}
