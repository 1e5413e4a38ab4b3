import type { Host } from "../../../client/host.ts";
import type { ProviderState } from "../../../model/actions.ts";
import { parseJsonBody } from "../../../protocols/http/body.ts";
import type { FailoverHttpClient } from "../../../protocols/http/failover_client.ts";
import type { HttpRequest } from "../../../protocols/http/request.ts";
import type { ClientSettings } from "../settings.ts";
import { type InstanceRequests, NOT_FOUND, OK } from "../wire/api.ts";
import { PeriodicTask } from "./periodic_task.ts";

export interface RegistrationContext {
  host: Host;
  settings: ClientSettings;
  httpClient: FailoverHttpClient;
  requests: InstanceRequests;
  /** A heartbeat returned 404. */
  onLeaseLost(): void;
  /** A server has acknowledged a registration, a heartbeat or a cancellation. */
  onAcknowledged(request: "register" | "renew" | "cancel"): void;
  /** The client has stopped sending heartbeats. */
  onReleased(): void;
}

/** Keeps one instance registered. Each run sends the pending state change, or else a heartbeat. */
export class Registration {
  /** Eureka's `lastDirtyTimestamp`. A server keeps the registration with the highest. */
  dirtyTimestamp = 0;
  readonly #task: PeriodicTask;
  #desiredState: ProviderState;
  /** The last state that a server is known to have stored. */
  #storedState?: ProviderState;
  #heartbeat!: HttpRequest;
  /** In revision order. */
  readonly #pendingUpdates: { revision: number; onStored(): void }[] = [];

  constructor(readonly context: RegistrationContext, state: ProviderState, onStored: () => void) {
    const { host, settings: { heartbeat, maxBackoff } } = context;
    this.#desiredState = state;
    this.#pendingUpdates.push({ revision: state.revision, onStored });
    this.#task = new PeriodicTask(host, heartbeat, maxBackoff, (done) => this.#synchronize(done));
    this.#task.runNow();
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#desiredState = state;
    this.#pendingUpdates.push({ revision: state.revision, onStored });
    if (this.context.settings.update !== "next-heartbeat") this.#task.runNow();
  }

  /** Stops the heartbeats and cancels the registration. It may be called again to retry. */
  cancel(done: (acknowledged: boolean) => void): void {
    const { httpClient, requests } = this.context;
    this.#task.stop();
    this.context.onReleased();
    httpClient.call(requests.cancel(), (reply) => {
      if (reply?.status === OK) this.context.onAcknowledged("cancel");
      done(reply !== undefined);
    });
  }

  #synchronize(done: () => void): void {
    if (this.#storedState === this.#desiredState) this.#renew(done);
    else if (this.#storedState && this.context.settings.update === "metadata") {
      this.#setMetadata(done);
    } else this.#register(done);
  }

  #renew(done: () => void): void {
    this.context.httpClient.call(this.#heartbeat, (reply) => {
      if (reply?.status === OK) this.context.onAcknowledged("renew");
      if (reply?.status !== NOT_FOUND) return done();
      this.context.onLeaseLost();
      this.#register(done);
    });
  }

  #setMetadata(done: () => void): void {
    const { httpClient, requests } = this.context;
    const state = this.#desiredState;
    httpClient.call(requests.setMetadata(state), (reply) => {
      if (reply && reply.status !== NOT_FOUND) this.#markStored(state);
      // Unlike a registration, this call does not renew the lease.
      this.#renew(done);
    });
  }

  #register(done: () => void): void {
    const { host, settings, httpClient, requests } = this.context;
    const state = this.#desiredState;
    const verifies = settings.stamp === "verified";
    this.dirtyTimestamp = Math.max(host.getWallClockMs(), verifies ? this.dirtyTimestamp + 1 : 0);
    this.#heartbeat = requests.heartbeat(this.dirtyTimestamp);
    this.#storedState = undefined;
    httpClient.call(requests.register(state, this.dirtyTimestamp, settings), (reply) => {
      if (reply) this.context.onAcknowledged("register");
      if (reply && verifies) return this.#verify(state, done);
      if (reply) this.#markStored(state);
      done();
    });
  }

  /** Reads the instance back: a server also acknowledges a registration that it discards. */
  #verify(state: ProviderState, done: () => void): void {
    const { httpClient, requests } = this.context;
    httpClient.call(requests.read(), (reply) => {
      if (!reply || reply.status === NOT_FOUND) return done();
      const body = parseJsonBody(reply.body) as { instance: { lastDirtyTimestamp: string } };
      const storedTimestamp = Number(body.instance.lastDirtyTimestamp);
      if (storedTimestamp === this.dirtyTimestamp) this.#markStored(state);
      else {
        this.dirtyTimestamp = Math.max(this.dirtyTimestamp, storedTimestamp);
        this.#task.runNow();
      }
      done();
    });
  }

  #markStored(state: ProviderState): void {
    this.#storedState = state;
    while (this.#pendingUpdates[0]?.revision <= state.revision) {
      this.#pendingUpdates.shift()!.onStored();
    }
  }
}
