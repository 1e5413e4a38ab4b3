import { existsSync } from "node:fs";
import { join } from "node:path";
import { formatBytes, formatCount, formatMs } from "../../src/common/format.ts";
import { HISTORY_FILE } from "../../src/history/run_directory.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { computeMedian, formatSpread, reportTarget } from "../metrics.ts";
import { CLI, getV8Options } from "../rollcall.ts";
import { writeHistory } from "./history.ts";
import { type Shape, SHAPES } from "./shapes.ts";

const V8_FLAGS = getV8Options("report");
const DELIVERIES = 10_000_000;
/** The allowed wall time of `report`, relative to that of only decompressing and parsing. */
const MAX_TIME_RATIO = 1.5;
const LIMITS = { peakBytes: 500 * 1024 ** 2, pageBytes: 3 * 1024 ** 2 };
/** The allowed growth in time and memory for a history ten times as long, including noise. */
const MAX_GROWTH = { wallMs: 11, peakBytes: 1.1 };

interface Usage {
  wallMs: number;
  cpuMs: number;
  peakBytes: number;
}

async function measureProcess(...args: string[]): Promise<Usage> {
  const preload = join(import.meta.dirname!, "usage_at_exit.ts");
  const started = performance.now();
  const { success, stdout, stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["run", "-A", "--preload", preload, ...args],
  }).output();
  const wallMs = performance.now() - started;
  const [output, errors] = [stdout, stderr].map((bytes) => new TextDecoder().decode(bytes));
  if (!success) throw new Error(`${args.join(" ")} failed:\n${output}${errors}`);
  return { wallMs, ...JSON.parse(errors.trim().split("\n").at(-1)!) };
}

function summarizeUsage(name: string, rounds: Usage[]): Usage {
  const [wallMs, cpuMs, peakBytes] = (["wallMs", "cpuMs", "peakBytes"] as const)
    .map((key) => rounds.map((usage) => usage[key]));
  console.log(
    `  ${name}: wall ${formatSpread(wallMs, formatMs)}, CPU ${formatSpread(cpuMs, formatMs)}, ` +
      `peak ${formatSpread(peakBytes, formatBytes)}`,
  );
  return {
    wallMs: computeMedian(wallMs),
    cpuMs: computeMedian(cpuMs),
    peakBytes: computeMedian(peakBytes),
  };
}

async function measureShape(shape: Shape, deliveries: number, rounds: number) {
  await using directory = createTempDirectory();
  const [history, page] = [HISTORY_FILE, "report.html"].map((file) => join(directory.path, file));
  await writeHistory(history, shape, deliveries);
  console.log(`${formatCount(deliveries)} deliveries; ${shape.description}`);
  const [rollcallUsages, peerUsages]: Usage[][] = [[], []];
  while (rollcallUsages.length < rounds) {
    rollcallUsages.push(await measureProcess(...V8_FLAGS, CLI, "report", directory.path));
    peerUsages.push(await measureProcess(join(import.meta.dirname!, "peer.ts"), history));
  }
  const peer = summarizeUsage("gunzip and JSON.parse alone", peerUsages);
  const pageBytes = existsSync(page) ? Deno.statSync(page).size : undefined;
  return { ...summarizeUsage("rollcall report", rollcallUsages), pageBytes, peer };
}

/** `long` adds one round with a history ten times as long. */
export async function runAnalysisBenchmark(
  rounds: number,
  { long = false } = {},
): Promise<boolean> {
  const met = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    const baseline = await measureShape(shape, DELIVERIES, rounds);
    const [wallRatio, cpuRatio] = (["wallMs", "cpuMs"] as const)
      .map((key) => baseline[key] / baseline.peer[key]);
    met.push(reportTarget(
      `${name} takes ${wallRatio.toFixed(2)} times the wall time of parsing alone ` +
        `(and ${
          cpuRatio.toFixed(2)
        } times its CPU time); ${MAX_TIME_RATIO} times the wall time is allowed`,
      wallRatio <= MAX_TIME_RATIO,
    ));
    for (
      const [key, label] of [["peakBytes", "peaks at"], ["pageBytes", "gives a page of"]] as const
    ) {
      const value = baseline[key];
      const description = value === undefined ? "gives no page" : `${label} ${formatBytes(value)}`;
      const isWithinLimit = value !== undefined && value < LIMITS[key];
      met.push(
        reportTarget(
          `${name} ${description}; under ${formatBytes(LIMITS[key])} is required`,
          isWithinLimit,
        ),
      );
    }
    if (!long) continue;
    const longer = await measureShape(shape, 10 * DELIVERIES, 1);
    for (const [key, label] of [["wallMs", "time"], ["peakBytes", "memory"]] as const) {
      const growth = longer[key] / baseline[key];
      const description = `ten times as much ${name} takes ${growth.toFixed(2)} times the ${label}`;
      met.push(
        reportTarget(`${description}; ${MAX_GROWTH[key]} is allowed`, growth <= MAX_GROWTH[key]),
      );
    }
  }
  return met.every(Boolean);
}
