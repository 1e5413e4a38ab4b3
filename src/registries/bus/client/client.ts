import type {
  ClientSpec,
  DriverContext,
  RegistryClient,
  SessionHandle,
} from "../../../client/client_driver.ts";
import { formatPaddedJson } from "../../../client/payload.ts";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { Readiness } from "../../../client/readiness.ts";
import type { ConfigView } from "../../../client/view.ts";
import type { ProviderState, Publication } from "../../../model/actions.ts";
import type { ClientSettings } from "../settings.ts";
import { type EntryKey, getConfigListName } from "../wire/protocol.ts";
import { evictEntry } from "./admin_client.ts";
import { CentreSession, type ClientComponent } from "./centre_session.ts";
import { MessageDecoder } from "./message_decoder.ts";
import { Registration } from "./registration.ts";
import { LeaseInspector } from "./session_inspector.ts";
import { type Cache, Subscription } from "./subscription.ts";

/** The `ClientDriver` method of every backend. */
export function createClientFactory(context: DriverContext) {
  const decoder = new MessageDecoder(context.findProviderId);
  const inspector = new LeaseInspector(context);
  return (spec: ClientSpec<ClientSettings>) => new BusClient(spec, context, decoder, inspector);
}

/** A client keeps its last value if the registry has none. */
function createConfigCache(config: ConfigView): Cache {
  return { set: (_, revision) => config.set(revision), delete() {}, retainOnly() {} };
}

/** A provider, a consumer or both, on one connection to one centre. */
export class BusClient implements RegistryClient {
  sessions: SessionHandle<EntryKey>[] = [];
  readonly #session: CentreSession;
  readonly #provider?: Registration;
  readonly #published = new Map<string, Registration>();

  constructor(
    readonly spec: ClientSpec<ClientSettings>,
    readonly context: DriverContext,
    readonly decoder: MessageDecoder,
    readonly inspector: LeaseInspector,
  ) {
    const { service, views, configs } = spec;
    const readiness = new Readiness(() => spec.observer.onReady());
    const components: ClientComponent[] = [
      ...views.map((view) => new Subscription(spec, view.service, view, readiness.addCondition())),
      ...configs.map((config) => {
        const list = getConfigListName(config.key);
        return new Subscription(spec, list, createConfigCache(config), readiness.addCondition());
      }),
    ];
    if (service !== undefined) {
      const entryKey = { list: service, name: getProviderAddress(spec.id) };
      const payload = formatPaddedJson(spec.state, spec.payloadBytes);
      const onStored = readiness.addCondition();
      const onLeased = () => this.#trackLease(entryKey);
      this.#provider = new Registration(spec, entryKey, false, payload, onStored, onLeased);
      components.push(this.#provider);
    }
    this.#session = new CentreSession(spec, decoder, components, readiness.addCondition());
  }

  update(state: ProviderState, onStored: () => void): void {
    const payload = formatPaddedJson(state, this.spec.payloadBytes);
    this.#session.send(...this.#provider!.update(payload, onStored));
  }

  publish({ key, revision, value, bytes }: Publication, onStored: () => void): void {
    const payload = formatPaddedJson({ revision, value }, bytes);
    const existing = this.#published.get(key);
    if (existing) return this.#session.send(...existing.update(payload, onStored));
    const entryKey = { list: getConfigListName(key), name: "value" };
    const registration = new Registration(this.spec, entryKey, true, payload, onStored);
    this.#published.set(key, registration);
    this.#session.components.push(registration);
    this.#session.send(...registration.getInitialRequests());
  }

  stop(onStopped: (acknowledged: boolean) => void): void {
    if (this.#provider) {
      return this.#session.closeAfter(this.#provider.createWithdrawal(), onStopped);
    }
    this.#session.close();
    onStopped(false);
  }

  evict(): Promise<void> {
    return evictEntry(this.#provider!.entryKey, this.context, this.decoder);
  }

  #trackLease(entryKey: EntryKey): void {
    const [session, storedAt] = [this.#session, this.spec.host.now()];
    this.sessions = [{
      inspector: this.inspector,
      key: entryKey,
      timeoutMs: this.spec.settings.lease,
      get renewedAt() {
        return Math.max(storedAt, session.renewedAt);
      },
    }];
  }
}
