import { RunError } from "../common/errors.ts";
import { formatCountWithNoun, formatMs } from "../common/format.ts";
import { roundTimestamp } from "../common/time.ts";
import { BATCH_INTERVAL_MS } from "../fleet/messages.ts";
import { getEndTime } from "../model/actions.ts";
import type { Plan } from "../scenario/load.ts";
import { type ClusterHooks, type PreparedRun, prepareRun } from "./prepare_run.ts";
import type { RunEnding } from "./recorder.ts";
import { RunContext, type RunOptions } from "./run_context.ts";
import { checkSettled, describeUnsettledState } from "./settling.ts";

/** Executes `plan` and writes its history. Failures are recorded there instead of thrown. */
export async function orchestrateRun(
  plan: Plan,
  options: RunOptions,
  hooks: ClusterHooks,
): Promise<void> {
  const run = new RunContext(plan, options);
  let ending: RunEnding | undefined;
  {
    await using _resources = run.resources;
    try {
      const prepared = await prepareRun(run, hooks);
      await warmUp(run, prepared);
      const lastActionAt = await playTimeline(run, prepared);
      const outcome = await waitUntilSettled(run, prepared, lastActionAt);
      run.recorder.markEnded();
      await prepared.workers.checkClocks(run.clock, run.signal);
      ending = outcome;
    } catch (error) {
      run.recordFailure(run.signal.aborted ? run.signal.reason : error);
    }
    await finishRun(run, ending !== undefined);
  }
  // Closed after the disposal, which may record a failed clean-up.
  await run.recorder.close(ending);
}

/** Starts the initial clients, and waits until all are ready and no view is stale. */
async function warmUp(run: RunContext, { workers }: PreparedRun): Promise<void> {
  const { plan, clock, recorder, recorder: { tracker } } = run;
  const { warmup: timeoutMs, horizonMs } = plan.scenario;
  const deadline = clock.now() + timeoutMs;
  run.enterPhase("warming up");
  workers.warmUp(horizonMs);
  workers.requestBatches();
  let readyAt: number | undefined;
  // The views count only once the records of the last client to start have been processed.
  while (recorder.processedUntil < (readyAt ?? Infinity) || tracker.staleEntryCount > 0) {
    if (clock.now() > deadline) {
      const notReadyCount = workers.sumStatus((status) => status.notReadyCount);
      const summary = `Warm-up did not converge in ${formatMs(timeoutMs)}: ` +
        `${formatCountWithNoun(notReadyCount, "client")} not ready, and ` +
        `${formatCountWithNoun(tracker.staleEntryCount, "entry", "entries")} stale.`;
      throw new RunError("warmup-timeout", [summary, ...workers.notReadyReasons].join("\n"));
    }
    await run.waitForUpdate();
    if (workers.every((status) => status.notReadyCount === 0)) readyAt ??= clock.now();
    if (clock.now() < (readyAt ?? -Infinity) + BATCH_INTERVAL_MS) workers.requestBatches();
  }
}

/** Returns the time at which the last action completed. */
async function playTimeline(run: RunContext, { workers, injector }: PreparedRun): Promise<number> {
  const begin = roundTimestamp(run.clock.now());
  run.recorder.record({ type: "begin" }, begin);
  workers.broadcast({ type: "begin", t: begin });
  run.started.timeline = { begin, finished: injector.play(begin).catch(run.abort) };
  run.enterPhase("playing");
  while (!injector.done || !workers.every(({ begun, done }) => begun && done)) {
    await run.waitForUpdate();
  }
  // An action such as a server's start completes later than it is due.
  return Math.max(begin + getEndTime(run.plan.schedule), run.recorder.processedUntil);
}

async function waitUntilSettled(run: RunContext, { monitor }: PreparedRun, lastActionAt: number) {
  const { plan: { scenario }, recorder, recorder: { tracker } } = run;
  run.enterPhase("settling");
  while (true) {
    // Cached views stay correct during an outage, and may become stale when the servers recover.
    const convergedSince = Math.max(
      tracker.correctSince ?? Infinity,
      monitor.recoveredSince ?? Infinity,
    );
    const settled = checkSettled(scenario, lastActionAt, convergedSince, recorder.processedUntil);
    if (settled) return { settled };
    if (settled === false) {
      const correctMs = lastActionAt + scenario.settle - Math.max(lastActionAt, convergedSince);
      const state = { tracker, unhealthyServers: monitor.unhealthyServers, correctMs };
      return { settled, cause: describeUnsettledState(scenario, state) };
    }
    await run.waitForUpdate();
  }
}

/** Stops what has been started, and records the proofs. `complete` is false after a failure. */
async function finishRun(run: RunContext, complete: boolean): Promise<void> {
  const { recorder, evidence, started: { workers, monitor, timeline } } = run;
  if (!complete) run.advanceRecorder();
  recorder.markEnded();
  run.abort();
  await monitor?.stop();
  await timeline?.finished;
  const { stepCounters = [], errors = [] } = await workers?.finish(complete) ?? {};
  run.recordUsage();
  if (complete) errors.forEach(run.recordFailure);
  for (const [step, counters] of stepCounters) evidence.addCounters(step, counters);
  const abortedAt = recorder.processedUntil - (timeline?.begin ?? Infinity);
  const proofs = complete ? evidence.createProofs() : evidence.createProofsBefore(abortedAt);
  for (const proof of proofs) recorder.record(proof);
}
