import * as fc from "fast-check";
import {
  createAdd,
  createDown,
  createRecord,
  createSubscribe,
  createUnsubscribe,
  createUp,
  createUpdate,
} from "./history_testing.ts";

const getServiceName = (n) => n < 3 ? "orders" : "users";
export const pickUniformly = (...values) => fc.noBias(fc.constantFrom(...values));
const action = fc.record({
  op: pickUniformly(
    "provider",
    "provider",
    "update",
    "update",
    "sub",
    "cut",
    "flip",
    "flip",
    "read",
    "read",
  ),
  afterMs: pickUniformly(0, 0, 0.25, 10, 70, 100, 430, 2900),
  id: pickUniformly(0, 1, 2, 3),
  slot: pickUniformly(0, 1, 2, 3),
  flag: pickUniformly(false, true),
});
const createActions = (minLength, maxLength) =>
  fc.array(action, { minLength, maxLength, size: "max" });

/** Converts arbitrary actions into a history that a run could have recorded. */
function buildHistory([warmUp, timeline]) {
  const records = [createRecord(0, "run", { format: 1, scenario: "random", seed: 1 })];
  const providers = [0, 1, 2, 3].map(() => ({ up: false, revision: 0 }));
  const slots = [0, 1, 2, 3].map((sub) => ({ sub, open: false, listed: new Map() }));
  const cuts = new Set();
  let t = 0;

  function applyAction({ op, afterMs, id, slot, flag }) {
    t += afterMs;
    const [provider, view] = [providers[id], slots[slot]];
    const { sub, listed } = view;
    if (op === "provider") {
      provider.up = !provider.up;
      provider.known = true;
      if (!provider.up) return createDown(t, id, { step: 0, ...flag && { servesUntil: t + 200 } });
      const [group, revision] = [id % 2 ? "surge" : "base", provider.revision += Number(flag)];
      return createUp(t, id, {
        service: getServiceName(id),
        group,
        revision,
        weight: 2 + slot,
        step: 1,
      });
    }
    if (op === "update") {
      return provider.up
        ? createUpdate(t, id, ++provider.revision, { weight: 2 * slot, step: 2 })
        : [];
    }
    if (op === "cut") {
      const key = `${sub} ${id}`;
      const healed = cuts.delete(key) || !cuts.add(key);
      return createRecord(t, healed ? "reachable" : "unreachable", {
        subs: [sub],
        ids: [id],
        step: 3,
      });
    }
    if (op === "sub") {
      view.open = !view.open;
      if (!view.open) {
        view.sub += slots.length;
        return createUnsubscribe(t, sub);
      }
      if (flag) listed.clear();
      return createSubscribe(t, sub, {
        service: getServiceName(slot),
        consumer: slot % 3,
        group: slot % 3 ? "batch" : "web",
        ...!flag && { view: [...listed.keys()], revisions: Object.fromEntries(listed) },
      });
    }
    if (!view.open || !provider.known || getServiceName(id) !== getServiceName(slot)) return [];
    if (op === "read" ? !provider.up : listed.has(id)) {
      listed.delete(id);
      return createRecord(t, "view", { sub, remove: [id] });
    }
    listed.set(id, Math.max(0, provider.revision - Number(op === "flip" && flag)));
    return createAdd(t, sub, id, listed.get(id));
  }

  records.push(...warmUp.flatMap(applyAction), createRecord(t, "begin"));
  records.push(...timeline.flatMap(applyAction), createRecord(t + 500, "end"));
  return records;
}

export const randomHistory = fc.tuple(createActions(0, 30), createActions(20, 120)).map(
  buildHistory,
);
