import { z } from "zod";

export const FORMAT_VERSION = 1;
/** Up to this absolute value, every duration is exact in microseconds. Unix time fits. */
export const MAX_TIME_MS = 4e12;

const number = z.number();
const amount = number.min(0);
const numbers = z.array(number);
const optionalIds = numbers.optional();
const text = z.string();
const texts = z.array(text);
const boolean = z.boolean();
const naturalNumber = z.int().min(0);
const group = text.optional();
const cause = text.optional();
const weight = naturalNumber.optional();
const step = naturalNumber.optional();
/** Metadata revisions by provider id; one that is added without an entry has revision 0. */
const revisions = z.record(text, naturalNumber).optional();
/** Turns are numbered for each lock: after a restart, two processes may share a contender's id. */
const turn = { lock: text, turn: naturalNumber };
const contender = { contender: number, group: text };

/** The numbers behind a proof's `text`: by client operation, and for the links. */
const evidence = z.object({
  clients: z.record(
    text,
    z.object({ planned: number, applied: number, confirmed: number, slowestMs: number }),
  ),
  links: z.record(text, number),
});

function defineRecord<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  return z.object({ t: number, type: z.literal(type), ...shape });
}

/** Every record that this release reads or writes. docs/reference/history.md explains each. */
export const recordSchemas = [
  defineRecord("run", {
    format: number,
    scenario: text,
    seed: number,
    variant: text.optional(),
    registry: text.optional(),
    servers: number.optional(),
    horizonMs: number.optional(),
    /** Some clients have no session, or do not report session loss. */
    sessionsUntold: boolean.optional(),
    hasRealClients: boolean.optional(),
    notes: texts.optional(),
    steps: z.array(
      z.object({
        do: text,
        at: number,
        name: text.optional(),
        until: number.nullable().optional(),
        /** For a partition: the groups that it isolates from all servers for over `sessionMs`. */
        sessionsOutlasted: z.array(z.object({ group: text, sessionMs: number })).optional(),
      }),
    ).optional(),
    rules: z.unknown().optional(),
    expect: z.enum(["pass", "fail"]).optional(),
    /** For a control that names them: the gates that must fail, each by its `name` or `check`. */
    expectedFailures: texts.optional(),
    /** On an existing cluster: where the run kept its data. */
    namespace: text.optional(),
    origin: z.object({
      startedAt: text,
      versions: z.record(text, text),
      /** If there are Java servers: whether all of them first started from an AOT cache. */
      aotCache: boolean.optional(),
      machine: z.object({ os: text, cpu: text, cores: number, memoryBytes: number }),
    }).optional(),
  }),
  defineRecord("begin", {}),
  defineRecord("end", { settled: boolean.optional(), cause }),
  defineRecord("invalid", { reason: text, code: text.optional(), server: text.optional() }),

  defineRecord("up", {
    id: number,
    service: text,
    group,
    weight,
    revision: naturalNumber.optional(),
    step,
  }),
  defineRecord("down", { id: number, cause, servesUntil: number.optional(), step }),
  defineRecord("update", { id: number, revision: naturalNumber, weight, step }),
  defineRecord("subscribe", {
    sub: number,
    service: text,
    consumer: number.optional(),
    group,
    view: optionalIds,
    revisions,
    step,
  }),
  defineRecord("unsubscribe", { sub: number, step }),
  defineRecord("unreachable", { subs: numbers, ids: numbers, step }),
  defineRecord("reachable", { subs: numbers, ids: numbers, step }),
  defineRecord("view", { sub: number, add: optionalIds, remove: optionalIds, revisions }),
  defineRecord("foreign", { service: text, entry: text }),

  defineRecord("publish", { key: text, revision: naturalNumber, step }),
  defineRecord("watch", { consumer: number, group, key: text, revision: naturalNumber, step }),
  defineRecord("unwatch", { consumer: number, key: text, step }),
  defineRecord("config", { consumer: number, key: text, revision: naturalNumber }),

  defineRecord("lock-wait", { ...turn, ...contender }),
  defineRecord("lock-withdraw", { ...turn, cause }),
  defineRecord("lock-take", { ...turn, ...contender, token: number }),
  defineRecord("lock-read", { ...turn, value: number, fenced: boolean }),
  defineRecord("lock-write", { ...turn, value: number, accepted: boolean }),
  defineRecord("lock-release", { ...turn, cause }),

  defineRecord("act", { step: number, op: text, clients: optionalIds, servers: texts.optional() }),
  defineRecord("proof", { step: number, applied: boolean, text, evidence: evidence.optional() }),

  /** `t` is when the servers or the client first showed the loss. */
  defineRecord("session-lost", { client: number, ordered: boolean, lostAt: number.optional() }),
  defineRecord("session-unverified", { client: number }),
  defineRecord("request-failed", { client: number, request: text, reason: text }),
  defineRecord("server", {
    server: text,
    role: text,
    serving: boolean.optional(),
    counters: z.record(text, number),
    /** The non-zero queue lengths since the previous record, each with the time of its probe. */
    queueSamples: z.array(z.tuple([number, number])).optional(),
    /** The number of the server's process. Absent if Rollcall did not start the server. */
    incarnation: naturalNumber.optional(),
    external: boolean.optional(),
  }),
  defineRecord("connection-limit", { server: text, setting: text }),
  defineRecord("election", { server: text, term: number }),
  /** `since` is the start of the outage, if it was detected later. */
  defineRecord("unavailable", { since: number.optional(), reason: text.optional() }),
  defineRecord("available", {}),
  defineRecord("server-died", {
    server: text,
    exit: text,
    /** The process was ended by SIGKILL. */
    killed: boolean.optional(),
    log: texts,
  }),

  defineRecord("clock", { shard: number, offsetMs: number, uncertaintyMs: amount }),
  defineRecord("lag", { source: text, ms: z.array(amount.max(MAX_TIME_MS)) }),
  /**
   * The CPU use of the main process's machine during the `intervalMs` before `t`. A key is absent
   * where the operating system does not expose its value.
   */
  defineRecord("host", {
    intervalMs: number.positive(),
    /** The CPUs in the affinity mask, or the cgroup quota if that is lower. May be fractional. */
    cpuCount: number.positive(),
    /** The part of `intervalMs` in which the run could get almost no additional CPU time. */
    saturatedMs: amount.optional(),
    /** Idle time of the CPUs in the affinity mask. */
    idleCpuMs: amount.optional(),
    /** Time that the hypervisor took from those CPUs. */
    stealCpuMs: amount.optional(),
    /** CPU time of the main process and its local workers. */
    generatorCpuMs: amount,
    /** CPU time of the servers that are child processes. */
    serverCpuMs: amount.optional(),
    /** Time that those servers were runnable without a CPU, summed over their threads. */
    serverRunQueueWaitMs: amount.optional(),
  }),
  defineRecord("generator", {
    clients: number,
    connected: number,
    connectRetries: number,
    processes: number,
    cpuSeconds: number,
    memoryBytes: number,
  }),
] as const;

export type HistoryRecord = z.infer<(typeof recordSchemas)[number]>;
export type RecordOf<Type extends HistoryRecord["type"]> = Extract<HistoryRecord, { type: Type }>;

export type LockRecord = Extract<HistoryRecord, { lock: string }>;

/** A step with a duration has `until`: the time at which it heals, or `null` if it never does. */
export type StepHeader = NonNullable<RecordOf<"run">["steps"]>[number];

export type StepEvidence = z.infer<typeof evidence>;

/** The start time, software versions and machine of a run. */
export type Origin = NonNullable<RecordOf<"run">["origin"]>;

/** A record without its `t`. */
export type Untimed<R = HistoryRecord> = R extends unknown ? Omit<R, "t"> : never;
