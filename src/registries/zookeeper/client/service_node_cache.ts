import { Buffer } from "node:buffer";
import type { DriverContext } from "../../../client/client_driver.ts";
import type { JuteReader } from "../wire/jute.ts";
import type { NodePath } from "../wire/path.ts";
import { readWriteId } from "../wire/requests.ts";
import type { ZnodeSchema } from "./znode_schemas.ts";

const LISTINGS_PER_SERVER = 8;
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** A child of a service's parent node. */
export interface NodeEntry {
  /** The index in `ServiceNodeCache.entries`. */
  index: number;
  path: NodePath;
  /** The node's name matches no provider of this run. */
  foreign: boolean;
  /** The provider id, once it is parsed from the node's name or data. */
  id?: number;
  /** The write from which `revision` was parsed. */
  writeId: number;
  revision?: number;
  /** The next entry whose name has the same hash. */
  next?: NodeEntry;
}

/**
 * Decodes each listing, name and payload of one service once for all consumers of a worker.
 * It caches only the decoding: every consumer still receives the bytes from its own server.
 */
export class ServiceNodeCache {
  readonly parentPath: NodePath;
  readonly auxiliaryPaths: NodePath[];
  readonly entries: NodeEntry[] = [];
  readonly #byHash = new Map<number, NodeEntry>();
  readonly #byPath = new Map<string, NodeEntry>();
  /** Recent listings and their results, keyed by server and by the low bits of the child count. */
  readonly #listings = new Map<number, { bytes: Uint8Array; indexes: number[] }>();
  /** The latest argument and result of `getMembership`. */
  #members: readonly number[] = [];
  #membership = new Uint8Array();

  constructor(
    readonly service: string,
    readonly schema: ZnodeSchema,
    readonly context: DriverContext,
  ) {
    this.parentPath = schema.getParentPath(service);
    this.auxiliaryPaths = schema.getAuxiliaryPaths?.(service) ?? [];
  }

  /** Reads the reply to a getChildren, and returns the indexes of the entries that are not foreign. */
  readListing(reply: JuteReader, server: number): readonly number[] {
    const count = reply.readInt();
    // Servers list the same names in different orders.
    const key = server * LISTINGS_PER_SERVER + count % LISTINGS_PER_SERVER;
    const bytes = reply.bytes.subarray(reply.offset, reply.end);
    const cached = this.#listings.get(key);
    if (cached && Buffer.compare(cached.bytes, bytes) === 0) return cached.indexes;
    const indexes = [];
    for (let i = 0; i < count; i++) {
      const { foreign, index } = this.#readName(reply);
      if (!foreign) indexes.push(index);
    }
    this.#listings.set(key, { bytes: new Uint8Array(bytes), indexes });
    return indexes;
  }

  /** Returns 1 at each of `indexes`, and 0 for other entries. It is valid until the next call. */
  getMembership(indexes: readonly number[]): Uint8Array {
    if (this.#membership.length < this.entries.length) {
      this.#membership = new Uint8Array(2 * this.entries.length);
    } else if (indexes === this.#members) return this.#membership;
    const [membership, previous] = [this.#membership, this.#members];
    for (let i = 0; i < previous.length; i++) membership[previous[i]] = 0;
    for (let i = 0; i < indexes.length; i++) membership[indexes[i]] = 1;
    this.#members = indexes;
    return membership;
  }

  /** Reads a getData reply. Returns undefined unless the node is a provider of this service. */
  readRevision(entry: NodeEntry, reply: JuteReader): number | undefined {
    const start = reply.skipField();
    const writeId = readWriteId(reply);
    if (writeId !== entry.writeId) {
      entry.writeId = writeId;
      this.#readData(entry, reply.bytes.subarray(start, reply.offset));
    }
    return entry.revision;
  }

  /** Returns undefined unless `path` is a direct child of `parentPath`. */
  getEntry(path: string): NodeEntry | undefined {
    const known = this.#byPath.get(path);
    if (known) return known;
    const { text: parent } = this.parentPath;
    if (path.lastIndexOf("/") !== parent.length || !path.startsWith(parent)) return undefined;
    const name = path.slice(parent.length + 1);
    const parsed = this.schema.parseName?.(name);
    const id = parsed && this.context.findProviderId(this.service, parsed.address ?? name);
    const entry = {
      index: this.entries.length,
      path: this.parentPath.getChild(name),
      foreign: parsed !== undefined && id === undefined,
      id,
      writeId: -1,
      revision: parsed?.revision,
      next: undefined,
    };
    this.entries.push(entry);
    this.#byPath.set(path, entry);
    return entry;
  }

  #readData(entry: NodeEntry, data: Uint8Array): void {
    if (!this.schema.parseData) return;
    const { address, service = this.service, revision } = this.schema.parseData(data);
    if (!this.schema.parseName) {
      const name = address ?? entry.path.text.slice(this.parentPath.text.length + 1);
      entry.id = service === this.service ? this.context.findProviderId(service, name) : undefined;
    }
    entry.revision = entry.id === undefined ? undefined : revision;
  }

  /** Looks the next name up by its bytes, so a known name allocates no string. */
  #readName(listing: JuteReader): NodeEntry {
    const start = listing.skipField();
    const { bytes, offset: end } = listing;
    const hash = listing.hashSkippedField(start);
    const first = this.#byHash.get(hash);
    const nameStart = this.parentPath.bytes.length + 1;
    for (let entry = first; entry; entry = entry.next) {
      if (listing.isSkippedField(start, entry.path.bytes, nameStart)) return entry;
    }
    const name = decoder.decode(bytes.subarray(start, end));
    const entry = this.getEntry(`${this.parentPath.text}/${name}`)!;
    entry.next = first;
    this.#byHash.set(hash, entry);
    return entry;
  }
}
