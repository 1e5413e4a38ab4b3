import { join } from "node:path";
import { range, sum } from "../common/collections.ts";

/** Cumulative, in clock ticks, summed over CPUs. */
export interface CpuTicks {
  total: number;
  idle: number;
  steal: number;
}

/** Cumulative, of one thread. */
export interface ThreadTimes {
  cpuMs: number;
  runQueueWaitMs: number;
}

/** A cgroup that limits CPU bandwidth. */
export interface CpuQuota {
  directory: string;
  cpuCount: number;
  periodMs: number;
}

/** Empty if the file cannot be read: the thread has exited, or the kernel does not provide it. */
function readKernelFile(directory: string, name: string): string {
  try {
    return Deno.readTextFileSync(`${directory}/${name}`);
  } catch {
    return "";
  }
}

/** Reads Linux's scheduler counters from `proc/` and `sys/fs/cgroup/` under `rootDirectory`. */
export class CpuCounters {
  /** The ids of the CPUs in this process's affinity mask. Empty if unknown. */
  readonly allowedCpus: ReadonlySet<number>;
  /** Of this process's cgroup and its ancestors. */
  readonly quotas: CpuQuota[];

  constructor(readonly rootDirectory = "/") {
    this.allowedCpus = this.#readAffinity();
    this.quotas = this.#readQuotas();
  }

  /** Of the CPUs in `allowedCpus`. All zero if unknown. */
  readTicks(): CpuTicks {
    const ticks = { total: 0, idle: 0, steal: 0 };
    const stat = readKernelFile(this.rootDirectory, "proc/stat");
    for (const [, cpu, fields] of stat.matchAll(/^cpu(\d+) (.*)/gm)) {
      if (!this.allowedCpus.has(Number(cpu))) continue;
      // user, nice, system, idle, iowait, irq, softirq, steal. VM time is part of user and nice.
      const values = fields.split(" ", 8).map(Number);
      ticks.total += sum(values);
      ticks.idle += values[3] + values[4];
      ticks.steal += values[7];
    }
    return ticks;
  }

  /** The cumulative length of the periods in which `quota` was exhausted. */
  readThrottledMs({ directory, periodMs }: CpuQuota): number {
    const periodCount = /^nr_throttled (\d+)/m.exec(readKernelFile(directory, "cpu.stat"))?.[1];
    return Number(periodCount ?? 0) * periodMs;
  }

  /** By thread id. Empty if the process has exited. */
  readThreadTimes(pid: number): [string, ThreadTimes][] {
    const directory = join(this.rootDirectory, `proc/${pid}/task`);
    let threadIds: string[];
    try {
      threadIds = Array.from(Deno.readDirSync(directory), ({ name }) => name);
    } catch {
      return [];
    }
    return threadIds.flatMap((id): [string, ThreadTimes][] => {
      const [cpuNs, waitNs] = readKernelFile(directory, `${id}/schedstat`).split(" ").map(Number);
      if (waitNs === undefined) return [];
      return [[id, { cpuMs: cpuNs / 1e6, runQueueWaitMs: waitNs / 1e6 }]];
    });
  }

  #readAffinity(): Set<number> {
    const status = readKernelFile(this.rootDirectory, "proc/self/status");
    const ranges = /^Cpus_allowed_list:\s*(\S+)/m.exec(status)?.[1].split(",") ?? [];
    return new Set(ranges.flatMap((text) => {
      const [first, last = first] = text.split("-").map(Number);
      return range(last - first + 1).map((offset) => first + offset);
    }));
  }

  #readQuotas(): CpuQuota[] {
    const memberships = readKernelFile(this.rootDirectory, "proc/self/cgroup");
    const v1Path = /^\d+:(?:[^:]*,)?cpu(?:,[^:]*)?:(.*)/m.exec(memberships)?.[1];
    const segments = (v1Path ?? /^0::(.*)/m.exec(memberships)?.[1] ?? "").split("/")
      .filter(Boolean);
    const mountPoint = join(this.rootDirectory, "sys/fs/cgroup", v1Path ? "cpu" : "");
    // In a container the mount point itself is the process's cgroup.
    return range(segments.length + 1).flatMap((depth) => {
      const directory = join(mountPoint, ...segments.slice(0, depth));
      const fields = v1Path
        ? ["cpu.cfs_quota_us", "cpu.cfs_period_us"].map((file) => readKernelFile(directory, file))
        : readKernelFile(directory, "cpu.max").split(" ");
      // An unlimited quota is -1 in cgroup v1, and "max" in v2.
      const [quotaUs, periodUs] = fields.map(Number);
      if (!(quotaUs > 0 && periodUs > 0)) return [];
      return { directory, cpuCount: quotaUs / periodUs, periodMs: periodUs / 1000 };
    });
  }
}
