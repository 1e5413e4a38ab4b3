import process from "node:process";
import { formatCount, formatCountWithNoun } from "../common/format.ts";
import { sanitizeLine } from "../report/sanitize.ts";
import type { Progress } from "../run/progress.ts";
import { writeStderr } from "./standard_streams.ts";

const PLAIN_OUTPUT_INTERVAL_MS = 5000;

export interface ProgressDisplay extends Disposable {
  update(progress: Progress): void;
}

function formatProgress(title: string, progress: Progress): string {
  const { phase, detail, timelineMs, clients, connected, wrongEntries } = progress;
  if (detail) return `${title}: ${detail}`;
  if (phase === "preparing" || phase === "starting servers") return `${title}: ${phase}`;
  const time = timelineMs === undefined ? "" : ` at ${(timelineMs / 1000).toFixed(1)} s`;
  const stage = `${title}: ${phase === "playing" ? "running the timeline," : phase}${time}`;
  if (clients === 0) return stage;
  const connections = `${formatCount(connected)} of ${formatCountWithNoun(clients, "client")}`;
  const staleEntries = formatCountWithNoun(wrongEntries, "stale entry", "stale entries");
  return `${stage}, ${connections} connected, ${staleEntries}`;
}

/** Shows progress on standard error: one live line on a terminal, and plain lines elsewhere. */
export async function openProgressDisplay(title: string): Promise<ProgressDisplay> {
  if (Deno.stderr.isTerminal()) {
    const { createLogUpdate } = await import("log-update");
    // Has the current size of standard error, but its writes do not throw on a closed terminal.
    const stream = Object.create(process.stderr, { write: { value: writeStderr } });
    // Hiding the cursor would install exit handlers that abort the run's clean-up.
    const logUpdate = createLogUpdate(stream, { showCursor: true });
    return {
      update: (progress) => logUpdate(sanitizeLine(formatProgress(title, progress))),
      [Symbol.dispose]: logUpdate.clear,
    };
  }
  let [printedStage, printedAt] = ["", 0];
  return {
    update(progress) {
      const stage = `${progress.phase} ${progress.detail === undefined}`;
      const isRecent = performance.now() - printedAt < PLAIN_OUTPUT_INTERVAL_MS;
      if (stage === printedStage && isRecent) return;
      [printedStage, printedAt] = [stage, performance.now()];
      console.error(sanitizeLine(formatProgress(title, progress)));
    },
    [Symbol.dispose]() {},
  };
}

/** Returns Infinity for a file or a pipe, so that text is not wrapped there. */
export function getTerminalWidth(): number {
  return Deno.stdout.isTerminal() && Deno.consoleSize().columns || Infinity;
}
