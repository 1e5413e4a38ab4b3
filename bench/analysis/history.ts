import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { createGzip } from "node:zlib";
import { range } from "../../src/common/collections.ts";
import { formatServerName } from "../../src/common/format.ts";
import { createRandom } from "../../src/common/random.ts";
import { roundTimestamp } from "../../src/common/time.ts";
import { FORMAT_VERSION, type Untimed } from "../../src/history/records.ts";
import { GATES, type Shape, STEPS } from "./shapes.ts";

const [CHURN, UPDATE, EXPIRE, RESTART] = STEPS.keys();
const SESSION_MS = 4000;
/** A provider is not changed again until its last change has reached every view. */
const COOLDOWN_MS = 6000;

interface Provider {
  id: number;
  revision: number;
  cooldownUntil: number;
}

interface Service {
  name: string;
  providers: Provider[];
  subs: number[];
}

/** Generates the history of a long run, with one `view` record per delivery as in a real run. */
class SyntheticRun {
  deliveries = 0;
  readonly #random = createRandom(1);
  /** Lines that are not yet due. Those with the same `t` are in the order of writing. */
  readonly #pending: { t: number; line: string }[] = [];
  #lastId = 0;
  #now = 0;

  constructor(readonly shape: Shape) {}

  /** Yields one second's lines at a time, until there are at least `deliveries` deliveries. */
  *generateBatches(deliveries: number): Generator<string> {
    const { services: count, replacementsPerSecond, updateShare } = this.shape;
    const header = { format: FORMAT_VERSION, scenario: "synthetic", seed: 1, steps: STEPS };
    this.#write({ type: "run", ...header, horizonMs: COOLDOWN_MS, rules: { gates: GATES } });
    const services = range(count).map((index) => this.#warmUp(`service-${index + 1}`));
    this.#write({ type: "begin" });
    for (let second = 1; this.deliveries < deliveries; second++) {
      for (let i = 0; i < replacementsPerSecond; i++) {
        this.#now += 1000 / replacementsPerSecond;
        this.#replace(this.#pickRandom(services));
        if (this.#random() < updateShare) this.#update(this.#pickRandom(services));
      }
      this.#expire(this.#pickRandom(services));
      if (second % 5 === 0) this.#restartConsumer(this.#pickRandom(services));
      this.#writeSamples(second);
      yield this.#takeDueLines();
    }
    this.#now += COOLDOWN_MS;
    for (const step of STEPS.keys()) this.#write({ type: "proof", step, applied: true, text: "" });
    this.#write({ type: "end", settled: true });
    yield this.#takeDueLines();
  }

  #warmUp(name: string): Service {
    const service: Service = { name, providers: [], subs: [] };
    service.providers = range(this.shape.providersPerService).map(() => this.#start(service));
    service.subs = range(this.shape.subscriptionsPerService).map(() => this.#subscribe(service));
    return service;
  }

  #start(service: Service, step?: number): Provider {
    const id = ++this.#lastId;
    const group = id % 4 === 0 ? "canary" : "app";
    this.#write({ type: "up", id, service: service.name, group, weight: 100, revision: 0, step });
    this.#deliver(service, 0, { add: [id], remove: [] });
    return { id, revision: 0, cooldownUntil: this.#now + COOLDOWN_MS };
  }

  #subscribe({ name, providers }: Service, step?: number): number {
    const sub = ++this.#lastId;
    this.#write({
      type: "subscribe",
      sub,
      consumer: sub,
      service: name,
      group: sub % 3 === 0 ? "batch" : "web",
      step,
      view: providers.map(({ id }) => id),
      revisions: Object.fromEntries(
        providers.flatMap(({ id, revision }) => revision > 0 ? [[id, revision]] : []),
      ),
    });
    return sub;
  }

  #replace(service: Service): void {
    const provider = this.#pickIdleProvider(service);
    if (!provider) return;
    const { id } = provider;
    const crashes = this.#random() < this.shape.crashShare;
    this.#write({ type: "down", id, cause: crashes ? "crash" : "stop", step: CHURN });
    this.#deliver(service, crashes ? SESSION_MS : 0, { add: [], remove: [id] });
    Object.assign(provider, this.#start(service, CHURN));
  }

  #update(service: Service): void {
    const provider = this.#pickIdleProvider(service);
    if (!provider) return;
    const [{ id }, revision] = [provider, ++provider.revision];
    this.#write({ type: "update", id, revision, weight: this.#pickRandom([10, 50]), step: UPDATE });
    this.#deliver(service, 0, { add: [id], remove: [], revisions: { [id]: revision } });
  }

  #expire(service: Service): void {
    const provider = this.#pickIdleProvider(service);
    if (!provider) return;
    const { id, revision } = provider;
    this.#write({ type: "act", step: EXPIRE, op: "expire", clients: [id] });
    this.#deliver(service, 0, { add: [], remove: [id] });
    this.#write({ type: "session-lost", client: id, ordered: true }, 1000);
    const revisions = revision > 0 ? { [id]: revision } : undefined;
    this.#deliver(service, 1200, { add: [id], remove: [], revisions });
  }

  #restartConsumer(service: Service): void {
    this.#write({ type: "unsubscribe", sub: service.subs.shift()!, step: RESTART });
    service.subs.push(this.#subscribe(service, RESTART));
  }

  #writeSamples(second: number): void {
    const usage = { cpuSeconds: second / 2, memoryBytes: 2e8 };
    for (const index of range(3)) {
      const [server, role] = [formatServerName(index), index === 0 ? "leader" : "follower"];
      const counters = { ...usage, outstanding: this.#pickRandom([0, 1, 9]) };
      this.#write({ type: "server", server, role, serving: true, counters });
      const ms = range(10).map(() => this.#pickRandom([1, 2, 5]));
      this.#write({ type: "lag", source: `worker-${index + 1}`, ms });
    }
    const fleet = { clients: 1000, connected: 1000, connectRetries: 0, processes: 4 };
    this.#write({ type: "generator", ...fleet, ...usage });
  }

  #deliver(
    { subs }: Service,
    afterMs: number,
    change: { add: number[]; remove: number[]; revisions?: Record<number, number> },
  ): void {
    this.deliveries += subs.length;
    // Serializing each record would double the time to generate a history.
    const fields = JSON.stringify(change).slice(1);
    for (const sub of subs) {
      const t = roundTimestamp(this.#now + (afterMs + 2 * 400 ** this.#random()));
      this.#pending.push({ t, line: `{"t":${t},"type":"view","sub":${sub},${fields}\n` });
    }
  }

  #pickIdleProvider({ providers }: Service): Provider | undefined {
    const provider = this.#pickRandom(providers);
    if (provider.cooldownUntil > this.#now) return undefined;
    provider.cooldownUntil = this.#now + COOLDOWN_MS;
    return provider;
  }

  #pickRandom<T>(items: T[]): T {
    return items[Math.floor(this.#random() * items.length)];
  }

  #write(record: Untimed, afterMs = 0): void {
    const t = roundTimestamp(this.#now + afterMs);
    this.#pending.push({ t, line: JSON.stringify({ t, ...record }) + "\n" });
  }

  #takeDueLines(): string {
    const now = roundTimestamp(this.#now);
    const pending = this.#pending.sort((a, b) => a.t - b.t);
    const due = pending.splice(0, pending.findLastIndex(({ t }) => t <= now) + 1);
    return due.map(({ line }) => line).join("");
  }
}

export function writeHistory(path: string, shape: Shape, deliveries: number): Promise<void> {
  const text = new SyntheticRun(shape).generateBatches(deliveries);
  return pipeline(text, createGzip({ level: 1 }), createWriteStream(path));
}
