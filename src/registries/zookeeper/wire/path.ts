import { Buffer } from "node:buffer";
import type { JuteReader } from "./jute.ts";

const RECENT_PATH_COUNT = 256;
const decoder = new TextDecoder();
const recentPaths = new Array<NodePath | undefined>(RECENT_PATH_COUNT);

/** A znode path with its cached UTF-8 encoding. */
export class NodePath {
  readonly bytes: Uint8Array;

  constructor(readonly text: string) {
    // Pooled, whereas `TextEncoder` allocates a buffer outside the heap for each string.
    this.bytes = Buffer.from(text);
  }

  getChild(name: string): NodePath {
    return new NodePath(`${this.text}/${name}`);
  }

  /** Returns the ancestors from the top down, excluding "/". */
  getAncestors(): NodePath[] {
    const parts = this.text.split("/");
    return parts.slice(2).map((_, depth) => new NodePath(parts.slice(0, depth + 2).join("/")));
  }
}

/** Reads a path. One that was read recently, as by another watcher of it, is not decoded again. */
export function readPath(reader: JuteReader): string {
  const start = reader.skipField();
  const index = reader.hashSkippedField(start) % RECENT_PATH_COUNT;
  const recent = recentPaths[index];
  if (recent && reader.isSkippedField(start, recent.bytes)) return recent.text;
  const text = decoder.decode(reader.bytes.subarray(start, reader.offset));
  recentPaths[index] = new NodePath(text);
  return text;
}

/** The root path, credentials and error callbacks of a connection. */
export interface NamespaceConfig {
  /** Prepended to each request path and stripped from each event path, like a chroot. */
  root: NodePath;
  /** `user:password` for digest authentication. If set, new nodes get a creator-only ACL. */
  identity?: string;
  /** Called with each error code that a server returns. */
  onErrorCode?(code: number): void;
  onAttemptFailed?(server: number): void;
}

/** The configuration for servers that Rollcall starts. */
export const ROOT_NAMESPACE: NamespaceConfig = { root: new NodePath("") };
