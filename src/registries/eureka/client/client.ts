import type {
  ClientSpec,
  Lock,
  RegistryClient,
  SessionHandle,
  SessionInspector,
} from "../../../client/client_driver.ts";
import { Readiness } from "../../../client/readiness.ts";
import type { ProviderState } from "../../../model/actions.ts";
import { FailoverHttpClient } from "../../../protocols/http/failover_client.ts";
import type { ClientSettings } from "../settings.ts";
import { encodeAppName, InstanceRequests, type NamespaceConfig } from "../wire/api.ts";
import type { AdminClient } from "./admin_client.ts";
import { Fetcher } from "./fetcher.ts";
import { getLockAppName, RegistrationLock } from "./lock.ts";
import { PeriodicTask } from "./periodic_task.ts";
import { Registration, type RegistrationContext } from "./registration.ts";
import { type ServiceProviderCache, Subscription } from "./subscription.ts";

/** State shared by all clients of a worker. */
export interface SharedClientContext {
  namespace: NamespaceConfig;
  adminClient: AdminClient;
  inspector: SessionInspector<string>;
  getCache(service: string): ServiceProviderCache;
}

/** A simulated provider, consumer, both, or lock contender. */
export class EurekaClient implements RegistryClient {
  sessions: SessionHandle<string>[] = [];
  readonly #provider?: { registration: Registration; context: RegistrationContext };
  readonly #reader?: { stop(): void };
  /** One function per provider registration or lock. Each resolves with true if acknowledged. */
  readonly #deregistrations: (() => Promise<boolean>)[] = [];
  #connected = false;
  #stopped = false;

  constructor(readonly spec: ClientSpec<ClientSettings>, readonly shared: SharedClientContext) {
    const { service, views, settings, observer } = spec;
    const provides = service !== undefined;
    const fetches = views.length > 0 || provides && settings.alwaysFetch;
    const readiness = new Readiness(() => observer.onReady());
    if (provides) {
      const context = this.#createRegistrationContext(encodeAppName(service));
      const registration = new Registration(context, spec.state, readiness.addCondition());
      this.#provider = { registration, context };
      this.#addDeregistration(context.httpClient, (done) => registration.cancel(done));
    }
    if (fetches) this.#reader = this.#startFetcher(readiness.addCondition());
    else if (!provides) this.#reader = this.#startReadinessPoll(readiness.addCondition());
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#provider!.registration.update(state, onStored);
  }

  evict(): Promise<void> {
    const { requests, httpClient } = this.#provider!.context;
    return this.shared.adminClient.cancel(requests.instancePath, httpClient.server);
  }

  lock(name: string): Lock {
    const context = this.#createRegistrationContext(getLockAppName(name));
    const lock = new RegistrationLock(context);
    this.#addDeregistration(context.httpClient, (done) => lock.tryRelease(done));
    return lock;
  }

  stop(done: (acknowledged: boolean) => void): void {
    this.#stopped = true;
    this.#reader?.stop();
    // A consumer has no registration to cancel, so its stop is never acknowledged.
    Promise.all(this.#deregistrations.map((deregister) => deregister()))
      .then((results) => done(results.length > 0 && results.every(Boolean)));
  }

  #addDeregistration(
    httpClient: FailoverHttpClient,
    deregister: (done: (acknowledged: boolean) => void) => void,
  ): void {
    this.#deregistrations.push(() => new Promise(deregister).finally(() => httpClient.close()));
  }

  #startFetcher(onReady: () => void): Fetcher {
    const { host, settings, views } = this.spec;
    const { getCache } = this.shared;
    const subscriptions = views.map((view) => new Subscription(view, getCache(view.service)));
    return new Fetcher({
      host,
      settings,
      httpClient: this.#createHttpClient(),
      onFetched(listing) {
        for (const subscription of subscriptions) subscription.applyListing(listing);
        onReady();
      },
    });
  }

  /** A client that neither registers nor fetches is ready after its first response. */
  #startReadinessPoll(onReady: () => void): { stop(): void } {
    const { id, host, settings } = this.spec;
    const httpClient = this.#createHttpClient();
    const stop = () => {
      task.stop();
      httpClient.close();
    };
    const task = new PeriodicTask(host, settings.lockPoll, 0, (done) => {
      httpClient.call(new InstanceRequests("NOBODY", id).read(), (reply) => {
        if (!reply) return done();
        stop();
        onReady();
      });
    });
    task.runNow();
    return { stop };
  }

  #createRegistrationContext(app: string): RegistrationContext {
    const { id, host, settings, payloadBytes, observer } = this.spec;
    const requests = new InstanceRequests(this.shared.namespace.prefix + app, id, payloadBytes);
    const { inspector } = this.shared;
    let lease: SessionHandle<string> & { renewedAt: number } | undefined;
    return {
      host,
      settings,
      requests,
      httpClient: this.#createHttpClient(),
      onLeaseLost: () => observer.onSessionLost(),
      onReleased: () => this.sessions = [],
      onAcknowledged: (request) => {
        if (request === "register") {
          const key = requests.instancePath;
          lease = { inspector, key, timeoutMs: settings.lease, renewedAt: host.now() };
          this.sessions = [lease];
        } else if (lease && request === "renew") {
          // Eureka's renewal sets the lease start one duration ahead, so it lasts two durations.
          lease.timeoutMs = 2 * settings.lease;
          lease.renewedAt = host.now();
        } else if (lease) lease.closed = true;
      },
    };
  }

  /** As in the Java client, heartbeats and fetches use separate connections. */
  #createHttpClient(): FailoverHttpClient {
    const { host, servers, settings } = this.spec;
    const { getTarget } = this.shared.namespace;
    const onAttempt = (succeeded: boolean) => this.#recordAttempt(succeeded);
    return new FailoverHttpClient({ host, servers, settings, onAttempt, getTarget });
  }

  #recordAttempt(succeeded: boolean): void {
    const { observer } = this.spec;
    if (!succeeded) observer.onConnectFailed();
    if (this.#stopped || succeeded === this.#connected) return;
    this.#connected = succeeded;
    if (succeeded) observer.onConnected();
    else observer.onDisconnected();
  }
}
