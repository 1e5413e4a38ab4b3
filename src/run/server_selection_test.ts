import assert from "node:assert/strict";
import { range } from "../common/collections.ts";
import { createServerDescriptors } from "../driver/server_descriptors.ts";
import { zookeeper } from "../registries/zookeeper/mod.ts";
import { selectServers } from "./server_selection.ts";

const SERVER_DESCRIPTORS = createServerDescriptors(zookeeper, [3]);
const FOLLOWER = { role: "follower", serving: true };
const createLeader = (term: number) => ({ role: "leader", serving: true, term });

function selectSorted(names: string[], options = {}) {
  const { count, seed = 1, down = [], statuses = [FOLLOWER, createLeader(1), FOLLOWER] } = options;
  const selection = {
    seed,
    names,
    states: ["running"],
    size: count ?? 3,
    isExact: !!count,
  };
  const states = range(3).map((index) => down.includes(index) ? "down" : "running");
  const scenario = { driver: zookeeper, serverDescriptors: SERVER_DESCRIPTORS };
  const result = selectServers(selection, scenario, states, statuses);
  return "value" in result ? result.value.toSorted() : result.problem;
}

Deno.test("names and roles resolve to the servers that currently have them", () => {
  assert.deepEqual(selectSorted(["leader"]), [1]);
  assert.deepEqual(selectSorted(["followers"]), [0, 2]);
  assert.deepEqual(selectSorted(["server-3", "leader"]), [1, 2]);
  assert.deepEqual(selectSorted(["servers"], { down: [0] }), [1, 2]);
});

Deno.test("of two servers that report being leader, the one with the higher term is selected", () => {
  assert.deepEqual(
    selectSorted(["leader"], { statuses: [createLeader(2), createLeader(1), FOLLOWER] }),
    [0],
  );
});

Deno.test("follower selects one follower, determined by the seed", () => {
  const selectForEachSeed = () =>
    range(20).map((seed) => selectSorted(["follower"], { seed }).join());
  assert.deepEqual(new Set(selectForEachSeed()), new Set(["0", "2"]));
  assert.deepEqual(selectForEachSeed(), selectForEachSeed());
});

Deno.test("follower is never a server that the step also names", () => {
  for (const seed of range(20)) {
    assert.deepEqual(selectSorted(["follower", "server-1"], { seed }), [0, 2]);
  }
});

Deno.test("a count selects among the named servers that are eligible", () => {
  assert.deepEqual(selectSorted(["server-1", "server-2"], { count: 1, down: [0] }), [1]);
  assert.equal(selectSorted(["servers"], { count: 2 }).length, 2);
});

Deno.test("a selection with too few eligible servers returns a problem", () => {
  const statuses = [FOLLOWER, FOLLOWER, FOLLOWER];
  assert.equal(selectSorted(["leader"], { statuses }), "no server was leader at that moment");
  assert.equal(selectSorted(["server-1", "leader"], { down: [0] }), "server-1 was not running");
  assert.equal(
    selectSorted(["servers"], { count: 3, down: [0] }),
    "only 2 of 3 servers were running",
  );
});
