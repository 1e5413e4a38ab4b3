import type { Buffer } from "node:buffer";
import { parseJsonBody } from "../../../protocols/http/body.ts";

interface InstanceEntry {
  status: string;
  /** Absent if the instance was not registered by Rollcall. */
  revision?: number;
}

/** Instances by id. */
export type Application = ReadonlyMap<string, InstanceEntry>;

/** An immutable copy of the registry, shared by the clients that have received it. */
export class Listing {
  #hash?: string;

  constructor(readonly applications: ReadonlyMap<string, Application>) {}

  /** Eureka's `apps__hashcode`, which is only the instance count of each status. */
  get hash(): string {
    if (this.#hash !== undefined) return this.#hash;
    const counts = new Map<string, number>();
    for (const application of this.applications.values()) {
      for (const { status } of application.values()) {
        counts.set(status, (counts.get(status) ?? 0) + 1);
      }
    }
    const statuses = [...counts.keys()].sort();
    return this.#hash = statuses.map((status) => `${status}_${counts.get(status)}_`).join("");
  }

  equals(other: Listing): boolean {
    const areApplicationsEqual = (a: Application, b: Application) =>
      areMapsEqual(a, b, areEntriesEqual);
    return areMapsEqual(this.applications, other.applications, areApplicationsEqual);
  }
}

/** Recent changes: the latest entry of each instance, or undefined if it was deleted. */
class Delta {
  readonly #results = new WeakMap<Listing, Listing>();
  #latest?: Listing;

  constructor(
    readonly changes: ReadonlyMap<string, ReadonlyMap<string, InstanceEntry | undefined>>,
    /** The hash of the server's full registry. */
    readonly hash: string,
  ) {}

  applyTo(listing: Listing): Listing {
    return this.#results.getOrInsertComputed(listing, () => {
      const result = this.#apply(listing);
      // Clients that reach equal content from different listings share one object from here on.
      if (!this.#latest?.equals(result)) this.#latest = result;
      return this.#latest;
    });
  }

  #apply(listing: Listing): Listing {
    const applications = new Map(listing.applications);
    for (const [app, changes] of this.changes) {
      const before = applications.get(app);
      const differences = [...changes]
        .filter(([id, entry]) => !areEntriesEqual(before?.get(id), entry));
      if (differences.length === 0) continue;
      const after = new Map(before);
      for (const [id, entry] of differences) entry ? after.set(id, entry) : after.delete(id);
      if (after.size > 0) applications.set(app, after);
      else applications.delete(app);
    }
    return new Listing(applications);
  }
}

function areEntriesEqual(a?: InstanceEntry, b?: InstanceEntry): boolean {
  return a?.status === b?.status && a?.revision === b?.revision;
}

function areMapsEqual<Value>(
  a: ReadonlyMap<string, Value>,
  b: ReadonlyMap<string, Value>,
  areEqual: (a: Value, b: Value) => boolean,
): boolean {
  if (a === b) return true;
  if (a.size !== b.size) return false;
  for (const [key, value] of a) if (!b.has(key) || !areEqual(value, b.get(key)!)) return false;
  return true;
}

interface InstanceJson {
  instanceId?: string;
  hostName: string;
  status: string;
  actionType?: string;
  metadata?: { revision?: string };
}

interface ApplicationsJson {
  apps__hashcode: string;
  application: { name: string; instance: InstanceJson[] }[];
}

export const decodeListing = createCachingDecoder((json) =>
  new Listing(indexInstances(json, toEntry))
);

export const decodeDelta = createCachingDecoder((json) =>
  new Delta(
    indexInstances(json, (item) => item.actionType === "DELETED" ? undefined : toEntry(item)),
    json.apps__hashcode,
  )
);

/** `BodyReader` returns one buffer for equal bodies, so each is decoded once per process. */
function createCachingDecoder<Value>(decode: (json: ApplicationsJson) => Value) {
  const values = new WeakMap<Buffer, Value>();
  const read = (body: Buffer) =>
    decode((parseJsonBody(body) as { applications: ApplicationsJson }).applications);
  return (body: Buffer) => values.getOrInsertComputed(body, read);
}

function indexInstances<Value>(json: ApplicationsJson, toValue: (instance: InstanceJson) => Value) {
  return new Map(json.application.map(({ name, instance }) => [
    name,
    new Map(instance.map((item) => [item.instanceId ?? item.hostName, toValue(item)])),
  ]));
}

function toEntry({ status, metadata }: InstanceJson): InstanceEntry {
  const revision = Number(metadata?.revision);
  return { status, revision: Number.isInteger(revision) ? revision : undefined };
}
