import assert from "node:assert/strict";
import { View } from "../../../client/view.ts";
import { presets } from "../settings.ts";
import { Subscription } from "./subscription.ts";

const createUpdate = (op, step, ids, overrides = {}) => (
  {
    op,
    list: "orders",
    centre: "one",
    step,
    revisions: new Map(ids.map((id) => [id, 0])),
    removed: [],
    ...overrides,
  }
);
const countReads = (requests) => requests.filter(({ read }) => read).length;

/** The subscription has read a list with provider 1 at step 5. */
function createSubscription(settings) {
  const [view, clock] = [new View("orders"), { t: 0 }];
  const spec = { settings: { ...presets.resilient, ...settings }, host: { now: () => clock.t } };
  const subscription = new Subscription(spec, "orders", view, () => {});
  assert.equal(countReads(subscription.getInitialRequests()), 1);
  subscription.handleMessage(createUpdate("list", 5, [1]));
  return { subscription, clock, getListedIds: () => view.getSnapshot().view };
}

Deno.test("the next increment is merged, and a gap triggers one full read", () => {
  for (const afterGap of [
    createUpdate("push", 8, [3]),
    createUpdate("push", 7, [3], { centre: "other" }),
  ]) {
    const { subscription, getListedIds } = createSubscription();
    assert.deepEqual(subscription.handleMessage(createUpdate("push", 6, [2])), []);
    assert.deepEqual(subscription.handleMessage(afterGap), [{
      op: "watch",
      list: "orders",
      read: true,
      have: undefined,
    }]);
    assert.deepEqual(subscription.handleMessage(createUpdate("push", 9, [4])), []);
    assert.deepEqual(getListedIds(), [1, 2]);
    subscription.handleMessage(createUpdate("list", 9, [2, 3, 4]));
    assert.deepEqual(getListedIds(), [2, 3, 4]);
  }
});

Deno.test("after an ignored gap, the next refresh requests the full list", () => {
  const { subscription, clock, getListedIds } = createSubscription({ onGap: "ignore" });
  assert.deepEqual(subscription.getPeriodicRequests(), []);
  clock.t = 4000;
  assert.deepEqual(subscription.getPeriodicRequests()[0].have, { centre: "one", step: 5 });
  subscription.handleMessage({ op: "unchanged", list: "orders" });
  assert.deepEqual(subscription.handleMessage(createUpdate("push", 8, [3])), []);
  assert.deepEqual(getListedIds(), [1, 3]);
  clock.t = 8000;
  assert.equal(subscription.getPeriodicRequests()[0].have, undefined);
});

Deno.test("a new connection reads again, unless the client only watches", () => {
  assert.equal(countReads(createSubscription().subscription.getInitialRequests()), 1);
  assert.equal(
    countReads(createSubscription({ onReconnect: "watch" }).subscription.getInitialRequests()),
    0,
  );
});
