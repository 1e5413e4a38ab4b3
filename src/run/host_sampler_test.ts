import { deepEqual, equal, ok } from "node:assert/strict";
import { dirname, join } from "node:path";
import { CpuCounters } from "./cpu_counters.ts";
import { HostSampler } from "./host_sampler.ts";

const SERVER_PID = 7;

/** Samples one second of kernel files. `getFiles` gives their contents at a time in milliseconds. */
function sampleOneSecond(getFiles) {
  const rootDirectory = Deno.makeTempDirSync();
  let t = 0;
  const writeFiles = () => {
    for (const [path, text] of Object.entries(getFiles(t))) {
      Deno.mkdirSync(dirname(join(rootDirectory, path)), { recursive: true });
      Deno.writeTextFileSync(join(rootDirectory, path), text);
    }
  };
  writeFiles();
  const processes = { getGeneratorCpuMs: () => 5000 + t / 4, getServerPids: () => [SERVER_PID] };
  const sampler = new HostSampler(0, processes, new CpuCounters(rootDirectory));
  const records = [];
  for (t = 100; t <= 1000; t += 100) {
    writeFiles();
    records.push(sampler.takeSample(t));
  }
  Deno.removeSync(rootDirectory, { recursive: true });
  equal(records.filter(Boolean).length, 1);
  return records.at(-1);
}

function formatCpuLine(cpu, t, { busyMs = 0, stealMs = 0 } = {}) {
  const idleMs = t - busyMs - stealMs;
  return `cpu${cpu} ${busyMs / 10} 0 0 ${idleMs / 20} ${idleMs / 20} 0 0 ${stealMs / 10} 0 0\n`;
}

Deno.test("only the CPUs in the affinity mask count, and steal time is not idle", () => {
  const getFiles = (mask) => (t) => ({
    "proc/self/status": `Cpus_allowed:\tf\nCpus_allowed_list:\t${mask}\n`,
    "proc/stat": formatCpuLine(" ", t) + formatCpuLine(0, t) +
      formatCpuLine(1, t, { busyMs: t / 2, stealMs: t / 2 }) + formatCpuLine(2, t) +
      formatCpuLine(3, t),
    [`proc/${SERVER_PID}/task/7/schedstat`]: `${t * 1e5} ${t * 1e6} 3\n`,
    [`proc/${SERVER_PID}/task/8/schedstat`]: `${t * 1e5} ${t * 2e6} 3\n`,
  });
  deepEqual(sampleOneSecond(getFiles("1")), {
    type: "host",
    intervalMs: 1000,
    cpuCount: 1,
    saturatedMs: 1000,
    idleCpuMs: 0,
    stealCpuMs: 500,
    generatorCpuMs: 250,
    serverCpuMs: 200,
    serverRunQueueWaitMs: 3000,
  });
  const { cpuCount, saturatedMs, idleCpuMs } = sampleOneSecond(getFiles("0-1,3"));
  deepEqual([cpuCount, saturatedMs, idleCpuMs], [3, 0, 2000]);
});

Deno.test("a sub-second burst counts as saturation", () => {
  const record = sampleOneSecond((t) => ({
    "proc/self/status": "Cpus_allowed_list:\t0\n",
    "proc/stat": formatCpuLine(0, t, { busyMs: Math.min(t, 400) }),
  }));
  equal(record.saturatedMs, 400);
});

Deno.test("an exhausted cgroup quota saturates a host with idle CPUs", () => {
  const getV1Files = (periodCount) => ({
    "proc/self/cgroup": "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n0::/\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "150000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/cpu/cpu.stat": `nr_periods 99\nnr_throttled ${periodCount}\n`,
  });
  const getV2Files = (periodCount) => ({
    "proc/self/cgroup": "0::/pod/job\n",
    "sys/fs/cgroup/pod/job/cpu.max": "max 100000\n",
    "sys/fs/cgroup/pod/cpu.max": "150000 100000\n",
    "sys/fs/cgroup/pod/cpu.stat": `nr_periods 99\nnr_throttled ${periodCount}\n`,
  });
  for (const getCgroupFiles of [getV1Files, getV2Files]) {
    const { cpuCount, saturatedMs } = sampleOneSecond((t) => ({
      "proc/self/status": "Cpus_allowed_list:\t0-1\n",
      "proc/stat": formatCpuLine(0, t) + formatCpuLine(1, t),
      ...getCgroupFiles(Math.min(t, 600) / 100),
    }));
    deepEqual([cpuCount, saturatedMs], [1.5, 600]);
  }
});

Deno.test("without /proc, unknown values are absent from the record", () => {
  deepEqual(Object.keys(sampleOneSecond(() => ({}))), [
    "type",
    "intervalMs",
    "cpuCount",
    "generatorCpuMs",
  ]);
});

Deno.test("the running kernel's counters are readable", () => {
  const counters = new CpuCounters();
  ok(counters.allowedCpus.size > 0 && counters.readTicks().total > 0);
  ok(counters.readThreadTimes(Deno.pid).some(([, { cpuMs }]) => cpuMs > 0));
});
