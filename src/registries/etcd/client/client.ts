import type {
  ClientSpec,
  Lock,
  RegistryClient,
  SessionHandle,
} from "../../../client/client_driver.ts";
import { encodeConfigValue, encodePaddedJson } from "../../../client/payload.ts";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { Readiness } from "../../../client/readiness.ts";
import type { ProviderState, Publication } from "../../../model/actions.ts";
import type { ClientSettings } from "../settings.ts";
import { API, type LeaseId } from "../wire/messages.ts";
import type { Channel, ClientComponent } from "./channel.ts";
import type { SharedClientContext } from "./driver.ts";
import { Lease } from "./lease.ts";
import { QueueLock } from "./lock.ts";
import { ReconnectingChannel } from "./reconnecting_channel.ts";
import { Registration } from "./registration.ts";
import { createConfigSink, Subscription } from "./subscription.ts";

/**
 * Lets a client without a lease to renew detect an unresponsive member. It counts `key` with a
 * serializable read, since etcd disconnects a client whose HTTP/2 pings are less than 5 s apart.
 */
function scheduleHealthCheck(channel: Channel, key: string, intervalMs: number): void {
  channel.schedule(intervalMs, () => {
    const request = { key, local: true, countOnly: true };
    channel.call(API.range, request, () => scheduleHealthCheck(channel, key, intervalMs));
  });
}

/** A provider, a consumer, both, or a contender, on one connection and at most one lease. */
export class EtcdClient implements RegistryClient {
  sessions: (SessionHandle<LeaseId> & { renewedAt: number })[] = [];
  readonly #connection: ReconnectingChannel;
  readonly #provider?: Registration;
  readonly #published = new Map<string, Registration>();
  #components: ClientComponent[] = [];
  #lease?: Lease;

  constructor(readonly spec: ClientSpec<ClientSettings>, readonly shared: SharedClientContext) {
    const { id, service, settings, observer } = spec;
    const { keys, login, onFatalStatus } = shared;
    const readiness = new Readiness(() => observer.onReady());
    const onConnected = readiness.addCondition();
    if (service !== undefined) {
      this.#lease = this.#createLease();
      this.#provider = new Registration(
        keys.getServiceRange(service).key + getProviderAddress(id),
        this.#encodeValue(spec.state),
        settings.onNodeLoss === "restore",
        readiness.addCondition(),
        this.#lease,
      );
      this.#components.push(this.#lease, this.#provider);
    }
    const sinks = [
      ...spec.views.map((view) => shared.getCache(view.service).createSink(view)),
      ...spec.configs.map((view) => createConfigSink(keys.getConfigKey(view.key), view)),
    ];
    for (const sink of sinks) {
      this.#components.push(new Subscription(sink, settings, readiness.addCondition()));
    }
    this.#connection = new ReconnectingChannel(
      spec,
      { settings, login, onFatalStatus },
      {
        onConnected: (channel) => {
          observer.onConnected();
          for (const component of this.#components) component.onConnected(channel);
          if (!this.#lease && settings.onSilence === "move") {
            scheduleHealthCheck(channel, keys.all.key, settings.renewEvery);
          }
          onConnected();
        },
        onDisconnected: () => {
          observer.onDisconnected();
          for (const component of this.#components) component.onDisconnected?.();
        },
      },
    );
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#provider!.update(this.#encodeValue(state), onStored);
  }

  publish(publication: Publication, onStored: () => void): void {
    const key = this.shared.keys.getConfigKey(publication.key);
    const value = encodeConfigValue(publication);
    const existing = this.#published.get(key);
    if (existing) return existing.update(value, onStored);
    // A published value is the run's ground truth, so it is restored regardless of `onNodeLoss`.
    const registration = new Registration(key, value, true, onStored);
    this.#published.set(key, registration);
    this.#addComponent(registration);
  }

  lock(name: string): Lock {
    this.#lease = this.#createLease();
    const lock = new QueueLock(this.shared.keys.getLockRange(name), this.#lease);
    this.#addComponent(this.#lease);
    this.#addComponent(lock);
    return lock;
  }

  /** Revokes the lease through any member, retrying for at most `settings.lease`. */
  stop(onStopped: (acknowledged: boolean) => void): void {
    const { host, settings } = this.spec;
    const [connection, id] = [this.#connection, this.#lease?.detach()];
    const finish = (acknowledged: boolean) => {
      connection.close();
      onStopped(acknowledged);
    };
    if (!id) return finish(connection.channel !== undefined);
    const timeoutTimer = host.schedule(settings.lease, () => finish(false));
    const onLeaseGone = () => {
      timeoutTimer.cancel();
      finish(true);
    };
    const onRevoked = () => {
      this.sessions[0].closed = true;
      onLeaseGone();
    };
    this.#components = [];
    this.#addComponent({
      onConnected: (channel) => channel.call(API.revoke, { id }, onRevoked, onLeaseGone),
    });
  }

  async expire(): Promise<void> {
    if (!this.#lease?.id) throw new Error("it had no lease");
    await this.shared.adminClient.revokeLease(this.#lease.id);
  }

  evict(): Promise<void> {
    return this.shared.adminClient.deleteKey(this.#provider!.key);
  }

  #addComponent(component: ClientComponent): void {
    this.#components.push(component);
    if (this.#connection.channel) component.onConnected(this.#connection.channel);
  }

  #createLease(): Lease {
    const { host, settings, observer } = this.spec;
    const inspector = this.shared.adminClient.leaseInspector;
    return new Lease(settings, {
      onGranted: (key, timeoutMs) => {
        this.sessions = [{ inspector, key, timeoutMs, renewedAt: host.now() }];
        this.#components.forEach((component) => component.onLeaseGranted?.());
      },
      onRenewed: () => this.sessions[0].renewedAt = host.now(),
      onLost: () => observer.onSessionLost(),
    });
  }

  #encodeValue(state: ProviderState): Uint8Array {
    const { id, payloadBytes } = this.spec;
    return encodePaddedJson({ address: getProviderAddress(id), ...state }, payloadBytes);
  }
}
