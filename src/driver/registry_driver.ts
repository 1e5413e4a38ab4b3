import type { z } from "zod";
import type { Schedule } from "../model/actions.ts";
import type { ClusterAccess } from "../model/cluster_access.ts";
import type { ClientSettings, Group } from "../model/group.ts";
import type { Quorum } from "../model/quorum.ts";
import type { Route, SocksRoute } from "../network/proxy.ts";
import type { Endpoint } from "../network/socket.ts";
import type { Program } from "../process/supervised_process.ts";
import type { Problem } from "../validation/problem.ts";
import type { ExistingClusterPart } from "./existing_cluster.ts";

/** Operations that only some registries support. */
export type Capability = "expire" | "evict" | "publish" | "skew" | "lock";

/** The capabilities for which `Client` has a method. `skew` requires none. */
export type ImplementedCapability<Client> = Extract<keyof Client, Capability> | "skew";

/** The `registry` settings that are common to all registries. */
export type ServerSettings = {
  servers: number;
  connect?: string[];
  config?: Record<string, unknown>;
};

export interface ServerStatus {
  /** The registry's own term, such as `leader`. */
  role: string;
  /** The server takes part in storing changes. */
  serving: boolean;
  /** Present on a leader. Each election gives a new value. */
  term?: number;
  outstanding?: number;
  /** Present on a follower that reports its leader's term. */
  leaderTerm?: number;
  /** The reason why the server rejects every write although it responds. */
  writeRejection?: string;
  /** The connection-limit setting that caused the probe's first connection to be refused. */
  connectionLimit?: string;
  /** The connection-limit setting that explains why the server closed without a response. */
  refusedBy?: string;
  /** On a leader that commits only after all in-sync servers have a write: their indexes. */
  inSyncIndexes?: number[];
  /** Increases only when a write commits, on a server that writes at regular intervals. */
  commitCount?: number;
}

/** Queries one server. Both methods reject if it does not respond. */
export interface ServerProbe {
  getStatus(): Promise<ServerStatus>;
  /** All counters are recorded. Reports interpret `sessions` and `registrations`. */
  getCounters(): Promise<Record<string, number>>;
}

export interface ServerRole {
  /** The maximum number of holders in a cluster of size `servers`. */
  getMaxCount(servers: number): number;
  /** Without a count or share, the role's name selects one holder. */
  selectsOne?: boolean;
  findHolders(statuses: ServerStatus[]): number[];
}

/** Whether no partition separates the servers at indexes `a` and `b`. */
export type ConnectivityPredicate = (a: number, b: number) => boolean;

export interface ServerDefinition {
  command: string[];
  /** Initializes `dataDirectory`, before the first start and after a wipe. */
  formatCommand?: string[];
  /** File contents by absolute path, written before each start. */
  files: Record<string, string>;
  /** Searches the `log` of the first start for a reason to abort the run. */
  findStartupProblem?(log: string): string | undefined;
  /** Removed by a wipe. */
  dataDirectory: string;
  /** The endpoint for clients. */
  endpoint: Endpoint;
  probe: ServerProbe;
}

/** A server of an existing cluster, which can only be probed. */
export type ExistingDefinition = Pick<ServerDefinition, "endpoint" | "probe">;

export interface ClusterTopology {
  /** In the order of `createServerDescriptors`. */
  servers: (ServerDefinition | ExistingDefinition)[];
  routes: (Route | SocksRoute)[];
  /** Versions by program name, for the programs whose version the scenario does not choose. */
  versions?: Record<string, string | undefined>;
}

export interface TopologyContext {
  /** A temporary directory for this cluster only. */
  directory: string;
  allocatePort(): number;
  /** Servers must reach each other only through `ClusterTopology.routes`. */
  isProxied: boolean;
  signal: AbortSignal;
  reportProgress(progress: string): void;
}

export type AdapterContext = Pick<TopologyContext, "directory" | "signal" | "reportProgress">;

/** A shipped adapter for a real client. Every such adapter reports its registration path. */
export interface Adapter {
  /** The preset that registers and subscribes at the same paths. */
  preset: string;
  /** The client settings that the adapter accepts. */
  timers: string[];
  /** Fetches and builds the adapter if it is not cached, and returns its command. */
  prepare(context: AdapterContext): Promise<Program>;
}

export interface RealClientsPart<Server> {
  /** The client settings that are passed to a `command`, if the scenario sets them. */
  timers: string[];
  /** Short timers for `check-client`, in scenario syntax. */
  conformanceTimers: ClientSettings;
  adapters: Record<string, Adapter>;
  /** The session timeout that the servers grant a client with `timers`, if any. */
  getSessionMs?(server: Server, timers: ClientSettings): number | undefined;
  /** Adds the servers' own timers to the horizon that a client declares. */
  getHorizonMs(server: Server, declaredMs: number): number;
}

/** One run's access to an existing cluster. */
export interface ExistingClusterContext extends ClusterAccess {
  /** One for each entry of `connect`. */
  endpoints: Endpoint[];
  signal: AbortSignal;
  /** Call before connecting to a host that the cluster names. Throws unless the user allowed `host`. */
  assertHostAllowed(host: string): void;
}

/** Derived from the timers of the servers and of one group's clients. */
export interface Timing {
  /** The longest chain of timers. */
  horizonMs: number;
  /** The idle time after which the registry removes a provider. Absent if it may never do so. */
  sessionMs?: number;
  /** Notes on settings that the servers will not honour. */
  notes: string[];
}

/** The registry's two parts of the scenario schema, and their defaults. */
export interface SettingsPart<Server, Client> {
  serverSchema: z.ZodObject<{ servers: z.ZodType<number> }, z.core.$strict>;
  clientSchema: z.ZodObject<z.ZodRawShape, z.core.$strict>;
  presets: Record<string, Client> & { resilient: Client };
  /** Fills in the server settings that belong to `preset` and are absent from `settings`. */
  applyPreset?(settings: Server, preset: string): Server;
  /** If `config` accepts several spellings of a property: the path at which it has `name`. */
  findConfigPath?(config: unknown, name: string): string[] | undefined;
}

/** Describes and configures the registry's servers. */
export interface ServersPart<Server> {
  /**
   * The kinds of server, `server` first. The plural of each is the setting that counts them, and
   * their name in `who`. Clients connect to the last kind.
   */
  tiers: string[];
  roles: Record<string, ServerRole>;
  /** The size of each tier. Default: `[settings.servers]`. */
  getServerCounts?(settings: Server): number[];
  /** The maximum heap of each server. Absent if the servers have none. */
  getHeapBytes?(settings: Server): number;
  /** Absent if the scenario cannot choose the server version. */
  getVersion?(settings: Server): string;
  /** Fetches the server programs, and returns their commands, files and routes. */
  createTopology(settings: Server, context: TopologyContext): Promise<ClusterTopology>;
}

/** Decides when the cluster accepts writes. */
export interface AvailabilityRule<Server> {
  /** Whether the servers at `runningIndexes` should all serve, when no other server runs. */
  canServe(settings: Server, runningIndexes: number[]): boolean;
  /** Whether a registration could commit now. */
  isAvailable(
    settings: Server,
    statuses: ServerStatus[],
    isConnected: ConnectivityPredicate,
  ): boolean;
  /** Absent if a vote of the servers alone does not decide whether a write commits. */
  getQuorum?(settings: Server): Quorum;
  /** A follower whose connection to the leader is reset stops serving until it has rejoined. */
  resetDetachesFollowers?: true;
}

/** Describes the simulated clients. Their code is loaded only in worker processes. */
export interface ClientsPart<Server, Client> {
  /** The URL of a module whose default export is a `ClientDriver`. */
  moduleUrl: string;
  /** The sockets that one client may use at once. The default is 1. */
  socketsPerClient?: number;
  /** Check the list with `satisfies ImplementedCapability<Client>[]`. */
  capabilities: Capability[];
  /** Steps that require no capability but have no meaning on this registry, each with the reason. */
  unsupportedSteps?: Record<string, string>;
  /** The clients that have a session or lease. `registrants` are providers and contenders. */
  sessionOwners: "all" | "registrants" | "none";
  getTiming(server: Server, client: Client): Timing;
  /** If the settings prevent `consumer` from ever seeing `provider`: the cause and the remedy. */
  findVisibilityProblem?(provider: Client, consumer: Client): string | undefined;
  /** Reports where the fleet exceeds a limit of the registry. */
  findLimitProblems?(groups: Group[], schedule: Schedule): Iterable<Problem>;
}

/** The only interface between a registry and the rest of the main process. */
export interface RegistryDriver<
  Server extends ServerSettings = ServerSettings,
  Client = ClientSettings,
> {
  type: string;
  settings: SettingsPart<Server, Client>;
  servers: ServersPart<Server>;
  availability: AvailabilityRule<Server>;
  clients: ClientsPart<Server, Client>;
  /** Absent if the registry has only simulated clients. */
  realClients?: RealClientsPart<Server>;
  /** Absent if the registry runs only on servers that Rollcall starts. */
  existing?: ExistingClusterPart<Server>;
}
