import type { CauseCode } from "../common/causes.ts";
import type { ProviderState, Publication } from "../model/actions.ts";
import type { ClusterAccess } from "../model/cluster_access.ts";
import type { Quorum } from "../model/quorum.ts";
import type { Rewrite, SourceDetector } from "../network/proxy.ts";
import type { Endpoint } from "../network/socket.ts";
import type { Host } from "./host.ts";
import type { ConfigView, View } from "./view.ts";

/** Callbacks from a client to the harness. The harness never notifies a client of a fault. */
export interface ClientObserver {
  onConnected(): void;
  onDisconnected(): void;
  onConnectFailed(): void;
  /** Call while the lost session is still in `RegistryClient.sessions`. */
  onSessionLost(): void;
  /** Call once, after connecting, registering and completing the initial reads. */
  onReady(): void;
}

export interface ClientSpec<Settings> {
  id: number;
  host: Host;
  /** Server indexes, in the order in which to try them. */
  servers: number[];
  settings: Settings;
  /** The service that the client provides, if any. */
  service?: string;
  state: ProviderState;
  payloadBytes: number;
  views: View[];
  configs: ConfigView[];
  observer: ClientObserver;
}

/** A registry's lock recipe. Calls alternate, and each is retried until it succeeds. */
export interface Lock {
  /** `token` is the recipe's best fencing token: it should increase with each holder. */
  acquire(onAcquired: (token: number) => void): void;
  /** Also cancels a pending `acquire`. */
  release(onReleased: () => void): void;
}

/** The target of `pause` and `crash` steps. */
export type ProcessControl = Pick<Host, "pause" | "resume" | "kill">;

/** A running client. Pauses and crashes are applied to its host. */
export interface RegistryClient {
  /** Replaces the host as the target of pauses and crashes, for a real client. */
  processControl?: ProcessControl;
  /** The client's current sessions or leases. Absent if the registry has none. */
  readonly sessions?: readonly SessionHandle[];
  update(state: ProviderState, onStored: () => void): void;
  stop(onStopped: (acknowledged: boolean) => void): void;
  /** `expire` and `evict` act through an admin connection, and reject with the reason on failure. */
  expire?(): Promise<void>;
  evict?(): Promise<void>;
  /** Keeps `publication` in the registry until the next one with the same key. */
  publish?(publication: Publication, onStored: () => void): void;
  /** Called only on a client that neither provides nor watches a service. */
  lock?(name: string): Lock;
}

export interface DriverContext extends ClusterAccess {
  /** A host to which no fault applies. */
  adminHost: Host;
  /**
   * The server indexes for `adminHost`, updated in place: those that can commit come first, and
   * paused ones are omitted while another can. A simulated client must use `ClientSpec.servers`.
   */
  servers: number[];
  /** Present if the registry has `getQuorum`. */
  quorum?: Quorum;
  /** By server index. */
  endpoints: Endpoint[];
  /** Returns the id of the provider at `address`. If there is none, records a foreign entry. */
  findProviderId(service: string, address: string): number | undefined;
  /** True until timeline time 0. A cache that outlasts the warm-up must not be filled before. */
  isWarmingUp(): boolean;
  /**
   * Ends the run as invalid, when continuing would give misleading results or overload an existing
   * cluster. Only the first call has an effect.
   */
  invalidateRun(code: CauseCode, reason: string): void;
}

export interface RealClientAdminSpec {
  /** A server has granted the client a session with `timeoutMs`. */
  onSessionGranted(timeoutMs: number): void;
}

/** Applies admin operations to one real client. They reject with the reason on failure. */
export interface RealClientAdmin {
  /** Called for each connection. The result observes the bytes that reach the client. */
  tapConnection?(server: number): (bytes: Uint8Array) => void;
  /** The sessions seen through `tapConnection`. Absent if they cannot be tracked. */
  readonly sessions?: readonly SessionHandle[];
  expire?(): Promise<void>;
  /** `registrationPath` is the `place` that the client reported in the adapter protocol. */
  evict(registrationPath: string): Promise<void>;
}

/** The part of a registry that runs in worker processes. */
export interface ClientDriver<Settings = unknown> {
  /** Called once per process. The result starts a client. */
  createClientFactory(context: DriverContext): (spec: ClientSpec<Settings>) => RegistryClient;
  /** Present if the registry supports real clients. Called once per process. */
  createAdminFactory?(context: DriverContext): (spec: RealClientAdminSpec) => RealClientAdmin;
  /** Proxy hooks, by the names that the registry's routes use. */
  rewrites?: Record<string, Rewrite>;
  sourceDetectors?: Record<string, SourceDetector>;
}

/**
 * A session's state on the servers. `unreachable`: too few of them responded. `unverifiable`: they
 * have no query for it.
 */
export type SessionState = "alive" | "expired" | "unreachable" | "unverifiable";

/** Queries the servers for sessions, bypassing all links, and without renewing them. */
export interface SessionInspector<Key = unknown> {
  /** Resolves with one state for each of `keys`, in order. Never rejects. */
  inspectSessions(keys: Key[]): Promise<SessionState[]>;
}

/** A session or a lease. Its client only writes to this object, and never reads it. */
export interface SessionHandle<Key = unknown> {
  inspector: SessionInspector<Key>;
  key: Key;
  /** The shortest time after `renewedAt` at which the servers may expire it. */
  timeoutMs: number;
  /** When a server last acknowledged a renewal. */
  readonly renewedAt: number;
  /** A server has confirmed that it ended the live session at the client's request. */
  closed?: boolean;
}
