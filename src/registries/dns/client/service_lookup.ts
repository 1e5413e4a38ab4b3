import { Buffer } from "node:buffer";
// @ts-types="@types/dns-packet"
import packet from "dns-packet";
import type { DriverContext } from "../../../client/client_driver.ts";
import type { Host } from "../../../client/host.ts";
import type { ClientSettings } from "../settings.ts";
import { decodeAnswer, encodeQuery, forEachAnswer, isTruncated } from "../wire/messages.ts";
import { getSrvName, parseSrvData, type SrvEntry } from "../wire/zone.ts";
import type { Cancellable, Resolver } from "./resolver.ts";

/** What a component needs to read or change one service's records. */
export interface ComponentContext {
  host: Host;
  settings: ClientSettings;
  resolver: Resolver;
  lookup: ServiceLookup;
}

/** The decoded answer to a service's SRV query. */
export interface Listing {
  /** By provider id. A provider has several until it has deleted its previous incarnation's. */
  entries: ReadonlyMap<number, SrvEntry[]>;
  /** The highest revision of each provider. */
  revisions: ReadonlyMap<number, number>;
  /** The TTL of the records or, if there are none, of the negative answer. */
  ttlMs: number;
}

interface DecodedRecord {
  /** Absent if the run did not create the record. */
  id?: number;
  entry: SrvEntry;
  ttl?: number;
}

/** A 64 kB answer has about 1,200 records. */
const MAX_CACHED_RECORDS = 4096;

/** Queries and decodes one service's records, for all clients of a process. */
export class ServiceLookup {
  readonly name: string;
  readonly #query: Buffer;
  /** By the record's bytes, in which BIND never compresses an SRV target. */
  readonly #records = new Map<string, DecodedRecord>();
  #latest?: { bytes: Buffer; listing: Listing };

  constructor(
    readonly service: string,
    readonly context: Pick<DriverContext, "findProviderId" | "invalidateRun">,
  ) {
    this.name = getSrvName(service);
    this.#query = encodeQuery(this.name, "SRV");
  }

  /** `onResult` gets the same object while the answer is unchanged, and none on a failure. */
  resolve(resolver: Resolver, onResult: (listing?: Listing) => void): Cancellable {
    return resolver.send(this.#query, (reply) => onResult(reply && this.#decodeCached(reply)));
  }

  #decodeCached(reply: Buffer): Listing | undefined {
    if (isTruncated(reply)) {
      const reason = `The service "${this.service}" exceeds the 64 kB of a DNS answer, with ` +
        "the stale records of stopped providers. Use more services, or fewer providers.";
      return void this.context.invalidateRun("registry-limit-exceeded", reason);
    }
    const bytesAfterId = reply.subarray(2);
    if (!this.#latest?.bytes.equals(bytesAfterId)) {
      this.#latest = { bytes: Buffer.from(bytesAfterId), listing: this.#decode(reply) };
    }
    return this.#latest.listing;
  }

  /** Successive answers differ in few records, so only those are decoded. */
  #decode(reply: Buffer): Listing {
    const entries = new Map<number, SrvEntry[]>();
    const revisions = new Map<number, number>();
    let ttl: number | undefined;
    if (this.#records.size > MAX_CACHED_RECORDS) this.#records.clear();
    const text = reply.toString("latin1");
    forEachAnswer(reply, (start, end) => {
      const record = this.#records.get(text.slice(start, end)) ??
        this.#addRecord(reply, start, end);
      ttl ??= record?.ttl;
      if (record?.id === undefined) return;
      const { id, entry } = record;
      entries.getOrInsert(id, []).push(entry);
      revisions.set(id, Math.max(entry.revision, revisions.get(id) ?? 0));
    });
    // The SOA record of a negative answer carries the negative-caching TTL of RFC 2308.
    ttl ??= packet.decode(reply).authorities?.find((record) => record.type === "SOA")?.ttl;
    return { entries, revisions, ttlMs: (ttl ?? 0) * 1000 };
  }

  /** Returns undefined unless it is an SRV record. */
  #addRecord(reply: Buffer, start: number, end: number): DecodedRecord | undefined {
    const answer = decodeAnswer(reply, start);
    if (answer.type !== "SRV") return undefined;
    const entry = parseSrvData(answer.data);
    const id = this.context.findProviderId(this.service, entry.address);
    const record = { id, entry, ttl: answer.ttl };
    // A slice of the whole answer's string would keep that string alive.
    this.#records.set(reply.toString("latin1", start, end), record);
    return record;
  }
}
