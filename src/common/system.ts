import process from "node:process";

const PORT_RANGE_FILE = "/proc/sys/net/ipv4/ip_local_port_range";

/** The maximum number of connections from one address to one endpoint. `Infinity` except on Linux. */
export function countEphemeralPorts(): number {
  try {
    const [first, last] = Deno.readTextFileSync(PORT_RANGE_FILE).split(/\s+/).map(Number);
    return last - first + 1;
  } catch {
    // Other systems have no such file, and some sandboxes deny access to it.
    return Infinity;
  }
}

/** The file descriptor limit that child processes inherit. Deno raises it to the hard limit. */
export function getOpenFileLimit(): number {
  const { stdout } = new Deno.Command("/bin/sh", { args: ["-c", "ulimit -n"] }).outputSync();
  return Number(new TextDecoder().decode(stdout)) || Infinity;
}

/** The cumulative CPU time of all threads of this process, and its current resident memory. */
export function getProcessUsage(): { cpuSeconds: number; memoryBytes: number } {
  const { user, system } = process.cpuUsage();
  return { cpuSeconds: (user + system) / 1e6, memoryBytes: Deno.memoryUsage().rss };
}
