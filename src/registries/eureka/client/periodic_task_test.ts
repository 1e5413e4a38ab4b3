import assert from "node:assert/strict";
import { Timer } from "../../../client/timers.ts";
import { PeriodicTask } from "./periodic_task.ts";

/** Returns the start times for `durations`, with a 100 ms interval and 5 ms of timer lag. */
function getStartTimes(durations: number[], maxBackoff: number) {
  const starts = [];
  let now = 0;
  let next;
  const host = {
    now: () => now,
    random: () => 0.5,
    schedule: (ms, run) => (next = { at: now + ms + 5, timer: new Timer(run) }).timer,
  };
  new PeriodicTask(host, 100, maxBackoff, (done) => {
    now += durations[starts.push(now) - 1];
    done();
  }).runNow();
  while (starts.length < durations.length) {
    now = next.at;
    next.timer.callback();
  }
  return starts;
}

Deno.test("neither task duration nor timer lag reduces the rate", () => {
  assert.deepEqual(getStartTimes([10, 20, 90, 0, 0], 400), [0, 55, 155, 255, 355]);
});

Deno.test("a task that exceeds its interval doubles the delay, up to maxBackoff", () => {
  const durations = [1000, 1000, 1000, 0, 0];
  const getDelays = (starts) => starts.slice(1).map((start, i) => start - starts[i] - durations[i]);
  assert.deepEqual(getDelays(getStartTimes(durations, 500)), [205, 405, 505, 100]);
  assert.deepEqual(getDelays(getStartTimes(durations, 0)), [105, 105, 105, 100]);
});
