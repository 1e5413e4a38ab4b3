import type {
  ClientObserver,
  ClientSpec,
  Lock,
  RegistryClient,
  SessionHandle,
  SessionInspector,
} from "../../../client/client_driver.ts";
import { encodeConfigValue } from "../../../client/payload.ts";
import { Readiness } from "../../../client/readiness.ts";
import type { ProviderState, Publication } from "../../../model/actions.ts";
import type { ClientSettings } from "../settings.ts";
import { Session, type SessionListener } from "../wire/session.ts";
import type { AdminClient } from "./admin_client.ts";
import { type ClientComponent, DelayedRecovery } from "./component.ts";
import { ConfigWatcher } from "./config_watcher.ts";
import { QueueLock } from "./lock.ts";
import { EventThread } from "./notifier.ts";
import { type ReconcilePolicy, Registration } from "./registration.ts";
import type { ServiceNodeCache } from "./service_node_cache.ts";
import { createSubscription } from "./subscription.ts";
import { type Znode, ZNODE_SCHEMAS } from "./znode_schemas.ts";
import { getConfigPath, getLockPath } from "./znodes.ts";

/** A published value is ground truth, so it is always restored, regardless of client settings. */
const CONFIG_POLICY: ReconcilePolicy = {
  onExisting: "take-over",
  onNodeLoss: "restore",
  onReconnect: "read",
  folders: "ensure",
};

class ZooKeeperSessionHandle implements SessionHandle<bigint> {
  readonly key: bigint;
  readonly timeoutMs: number;

  constructor(readonly inspector: SessionInspector<bigint>, readonly session: Session) {
    this.key = session.credentials!.id;
    this.timeoutMs = session.timeout;
  }

  get renewedAt(): number {
    return this.session.renewedAt;
  }
}

/** A simulated provider, consumer, both, or lock contender, on one session. */
export class ZooKeeperClient implements RegistryClient, SessionListener {
  sessions: SessionHandle<bigint>[] = [];
  readonly #session: Session;
  readonly #observer: ClientObserver;
  #components: readonly ClientComponent[] = [];
  #onFirstConnection?: () => void;
  readonly #provider?: Registration;
  readonly #encodeProvider?: (state: ProviderState) => Znode;
  #published?: Map<string, Registration>;

  constructor(
    spec: ClientSpec<ClientSettings>,
    getCache: (service: string) => ServiceNodeCache,
    readonly adminClient: AdminClient,
    readonly inspector: SessionInspector<bigint>,
  ) {
    const { id, host, service, settings, payloadBytes, observer } = spec;
    const schema = ZNODE_SCHEMAS[settings.layout];
    const readiness = new Readiness(() => observer.onReady());
    this.#observer = observer;
    this.#onFirstConnection = readiness.addCondition();
    const session = new Session(host, spec.servers, settings, this, adminClient.namespace);
    this.#session = session;

    const { recoveryDelay } = settings;
    const addComponent = (component: ClientComponent) =>
      this.#addComponent(
        recoveryDelay > 0 ? new DelayedRecovery(component, session, recoveryDelay) : component,
      );
    const startedAt = host.getWallClockMs();
    if (service !== undefined) {
      this.#encodeProvider = schema.createProviderEncoder({ id, service, startedAt, payloadBytes });
      const node = this.#encodeProvider(spec.state);
      this.#provider = new Registration(session, node, settings, readiness.addCondition());
      addComponent(this.#provider);
    }
    const thread = new EventThread(host);
    for (const view of spec.views) {
      const cache = getCache(view.service);
      const onFirstRead = readiness.addCondition();
      addComponent(createSubscription(session, settings, thread, cache, view, onFirstRead));
      const node = schema.encodeConsumer?.({ id, service: view.service, startedAt, payloadBytes });
      if (node) addComponent(new Registration(session, node, settings, readiness.addCondition()));
    }
    for (const config of spec.configs) {
      this.#addComponent(new ConfigWatcher(session, config, readiness.addCondition()));
    }
  }

  publish(publication: Publication, onStored: () => void): void {
    const { key } = publication;
    const node = { path: getConfigPath(key), data: encodeConfigValue(publication) };
    const existing = this.#published?.get(key);
    if (existing) return existing.update(node, onStored);
    const session = this.#session;
    const registration = new Registration(session, node, CONFIG_POLICY, onStored, "persistent");
    (this.#published ??= new Map()).set(key, registration);
    this.#addComponent(registration);
    if (session.connected) registration.onConnected(true);
  }

  lock(name: string): Lock {
    const lock = new QueueLock(this.#session, getLockPath(name));
    this.#addComponent(lock);
    return lock;
  }

  update(state: ProviderState, onStored: () => void): void {
    this.#provider!.update(this.#encodeProvider!(state), onStored);
  }

  stop(done: (acknowledged: boolean) => void): void {
    this.#session.close((acknowledged) => {
      for (const handle of this.sessions) handle.closed = acknowledged;
      done(acknowledged);
    });
  }

  async expire(): Promise<void> {
    const { credentials, timeout, server } = this.#session;
    if (!credentials) throw new Error("it had no session");
    await this.adminClient.closeSession(credentials, timeout, server);
  }

  evict(): Promise<void> {
    return this.adminClient.deleteNode(this.#provider!.path, this.#session.timeout);
  }

  onConnected(isNewSession: boolean): void {
    if (isNewSession) this.sessions = [new ZooKeeperSessionHandle(this.inspector, this.#session)];
    this.#observer.onConnected();
    for (const component of this.#components) component.onConnected(isNewSession);
    this.#onFirstConnection?.();
    this.#onFirstConnection = undefined;
  }

  onWatchEvent(type: number, path: string): void {
    for (const component of this.#components) component.onWatchEvent(type, path);
  }

  onDisconnected(): void {
    this.#observer.onDisconnected();
  }

  onConnectFailed(): void {
    this.#observer.onConnectFailed();
  }

  onSessionLost(): void {
    this.#observer.onSessionLost();
  }

  /** `concat` allocates no spare capacity, and does not affect an iteration in progress. */
  #addComponent(component: ClientComponent): void {
    this.#components = this.#components.concat(component);
  }
}
