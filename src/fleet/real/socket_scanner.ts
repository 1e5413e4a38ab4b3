import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Endpoint } from "../../network/socket.ts";

/** A row of /proc/net/tcp or tcp6 with remote address 127.0.0.1. Captures its port and inode. */
const LOOPBACK_ROW = /^ *\d+: \S+ \S*0100007F:(\w{4})(?: +\S+){6} +(\d+)/gm;
/** At its first scan, a socket may not have connected yet. */
const SCANS_PER_SOCKET = 2;

/** A process may exit at any time, and /proc exists only on Linux. */
function tryRead<T>(read: () => T, fallback: T): T {
  try {
    return read();
  } catch {
    return fallback;
  }
}

/** Finds sockets to the servers' own ports. Reads the costly TCP tables only for new sockets. */
export class SocketScanner {
  readonly #ports: Set<number>;
  #groupsByPid = new Map<string, number>();
  #scanCounts = new Map<string, number>();

  constructor(endpoints: Endpoint[]) {
    this.#ports = new Set(endpoints.map(({ port }) => port));
  }

  /** Returns the server port for each process group in `groups` that has a socket to one. */
  async findDirectConnections(groups: ReadonlyMap<number, unknown>): Promise<Map<number, number>> {
    const owners = new Map(this.#listSockets(groups));
    this.#scanCounts = new Map(
      owners.keys().map((name) => [name, (this.#scanCounts.get(name) ?? 0) + 1]),
    );
    const portsByGroup = new Map<number, number>();
    if (this.#scanCounts.values().every((count) => count > SCANS_PER_SOCKET)) return portsByGroup;
    for (const table of ["tcp", "tcp6"]) {
      const rows = await readFile(`/proc/net/${table}`, "utf8").catch(() => "");
      for (const [, hex, inode] of rows.matchAll(LOOPBACK_ROW)) {
        const [group, port] = [owners.get(`socket:[${inode}]`), parseInt(hex, 16)];
        if (group !== undefined && this.#ports.has(port)) portsByGroup.set(group, port);
      }
    }
    return portsByGroup;
  }

  *#listSockets(groups: ReadonlyMap<number, unknown>): Generator<[name: string, group: number]> {
    const pids = tryRead(() => readdirSync("/proc"), []).filter((name) => /^\d+$/.test(name));
    this.#groupsByPid = new Map(
      pids.map((pid) => [pid, this.#groupsByPid.get(pid) ?? readProcessGroup(pid)]),
    );
    for (const [pid, group] of this.#groupsByPid) {
      if (!groups.has(group)) continue;
      for (const fd of tryRead(() => readdirSync(`/proc/${pid}/fd`), [])) {
        const name = tryRead(() => readlinkSync(`/proc/${pid}/fd/${fd}`), "");
        if (name.startsWith("socket:")) yield [name, group];
      }
    }
  }
}

function readProcessGroup(pid: string): number {
  const stat = tryRead(() => readFileSync(`/proc/${pid}/stat`, "utf8"), "");
  return Number(/.*\) \S \d+ (\d+)/s.exec(stat)?.[1]);
}
