import { readHistory } from "../../src/history/reader.ts";
import type { RecordOf } from "../../src/history/records.ts";

/** An upper bound on the age of the worker CPU times in a `generator` record. */
const STALE_MS = 500;

export interface CpuSplit {
  /** The generator's CPU seconds per second after the last view change. */
  idleShare: number;
  /** The CPU time from the start of the timeline to that change, minus the idle share. */
  busySeconds: number;
}

/** Splits the generator's CPU time in `history`, excluding startup, warm-up and shutdown. */
export async function splitCpu(history: string): Promise<CpuSplit> {
  const usage: RecordOf<"generator">[] = [];
  const last: Record<string, number> = {};
  await readHistory(history, (record) => {
    last[record.type] = record.t;
    if (record.type === "generator") usage.push(record);
  });
  const atBegin = usage.findLast(({ t }) => t <= last.begin)!;
  const idle = usage.filter(({ t }) => t > last.view + STALE_MS && t < last.end);
  if (idle.length < 2) throw new Error("The fleet did not idle for long enough to be measured.");
  const [idleStart, idleEnd] = [idle[0], idle.at(-1)!];
  const idleShare = (idleEnd.cpuSeconds - idleStart.cpuSeconds) / (idleEnd.t - idleStart.t) * 1000;
  const busySeconds = idleStart.cpuSeconds - atBegin.cpuSeconds -
    idleShare * (idleStart.t - atBegin.t) / 1000;
  return { idleShare, busySeconds };
}
