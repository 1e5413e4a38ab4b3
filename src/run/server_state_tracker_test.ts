import assert from "node:assert/strict";
import { ProbeTimeoutError } from "../network/probe_request.ts";
import { ServerStateTracker } from "./server_state_tracker.ts";

const LEADER = { role: "leader", serving: true, term: 1 };

function createTracker(connectedCount = 5) {
  const tracker = new ServerStateTracker({ running: true, incarnation: 1 }, 3000);
  tracker.noteProbe({ status: LEADER, sentAt: 90, endedAt: 100, incarnation: 1 });
  tracker.noteTraffic({ replyBytes: 10, connectedCount }, 100);
  return tracker;
}

const noteFailure = (tracker, error, sentAt, endedAt = sentAt) =>
  tracker.noteProbe({ error, sentAt, endedAt, incarnation: 1 });

Deno.test("a probe that times out shows an outage only if clients got no reply either", () => {
  const tracker = createTracker();
  tracker.noteTraffic({ replyBytes: 20, connectedCount: 5 }, 1500);
  noteFailure(tracker, new ProbeTimeoutError(), 200, 2200);
  assert.equal(tracker.status.serving, true);
  noteFailure(tracker, new ProbeTimeoutError(), 2300, 4300);
  assert.equal(tracker.status.role, "silent");
  assert.equal(tracker.silentSince, 2300);
});

Deno.test("a reply that was reported just after a probe was sent does not mask its timeout", () => {
  const tracker = createTracker();
  tracker.noteTraffic({ replyBytes: 20, connectedCount: 5 }, 500);
  noteFailure(tracker, new ProbeTimeoutError(), 200, 2200);
  assert.deepEqual([tracker.status.role, tracker.silentSince], ["silent", 200]);
});

Deno.test("a timeout during a stall of the monitor is ignored", () => {
  const tracker = createTracker();
  noteFailure(tracker, new ProbeTimeoutError(), 200, 3500);
  assert.equal(tracker.status.serving, true);
});

Deno.test("a refused probe is no outage while sessions are served, and only then", () => {
  const tracker = createTracker();
  const status = { role: "full", serving: false, refusedBy: "limit" };
  const noteRefusal = (target, t) =>
    target.noteProbe({ status, sentAt: t, endedAt: t, incarnation: 1 });
  assert.equal(noteRefusal(tracker, 200), undefined);
  tracker.noteTraffic({ replyBytes: 20, connectedCount: 5 }, 2000);
  assert.equal(noteRefusal(tracker, 2100), "limit");
  assert.equal(tracker.status.serving, true);
  noteRefusal(tracker, 5100);
  assert.deepEqual([tracker.status.serving, tracker.silentSince], [false, 1400]);

  const withoutClients = createTracker(0);
  noteRefusal(withoutClients, 200);
  assert.equal(withoutClients.status.serving, false);
});

Deno.test("a crashed process does not serve, even if a start follows before it has exited", () => {
  const tracker = createTracker();
  tracker.noteOperation("crash", "down", 200);
  tracker.noteOperation("start", "running", 200);
  assert.equal(tracker.status.role, "down");
});
