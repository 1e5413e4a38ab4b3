import { globSync } from "node:fs";

const ESTABLISHED = "01";
const LISTENING = "0A";
/** 127.0.0.1, as /proc/net/tcp writes it. */
const LOOPBACK_PREFIX = "0100007F:";
const READ_COUNT = 3;

/** Maps the target of each open file descriptor of `pids`, such as `socket:[123]`, to its pid. */
function mapDescriptorOwners(pids) {
  return new Map(
    pids.flatMap((pid) =>
      globSync(`/proc/${pid}/fd/*`).flatMap((path) => {
        try {
          return [[Deno.readLinkSync(path), pid]];
        } catch {
          // The descriptor has been closed since the listing.
          return [];
        }
      })
    ),
  );
}

/**
 * The kernel generates /proc/net/tcp a page at a time, so it repeats or skips rows while any process
 * opens or closes sockets. This merges `READ_COUNT` reads, and keeps one row per inode.
 */
function readSockets(pids) {
  const owners = mapDescriptorOwners(pids);
  const socketsByInode = new Map();
  for (const table of Array(READ_COUNT).fill(["tcp", "tcp6"]).flat()) {
    const text = Deno.readTextFileSync(`/proc/net/${table}`);
    const rows = text.matchAll(/^ *\d+: (\S+) (\S+) (01|0A)(?: +\S+){5} +(\d+)/gm);
    for (const [, local, remote, state, inode] of rows) {
      const pid = owners.get(`socket:[${inode}]`);
      const isLoopback = local.startsWith(LOOPBACK_PREFIX);
      if (pid !== undefined) socketsByInode.set(inode, { pid, local, remote, state, isLoopback });
    }
  }
  return [...socketsByInode.values()];
}

/** Lists the TCP sockets of the processes `pids`, from /proc. */
export function listSockets(pids) {
  const sockets = readSockets(pids);
  const connected = sockets.filter(({ state }) => state === ESTABLISHED);
  return {
    connected,
    listening: sockets.filter(({ state }) => state === LISTENING),
    /** The connections with both ends in `pids`, which therefore bypass the proxy. */
    direct: connected.flatMap((socket) =>
      connected.filter(({ local, remote }) => local === socket.remote && remote === socket.local)
        .map((peer) => ({ ...socket, peerPid: peer.pid }))
    ),
  };
}
