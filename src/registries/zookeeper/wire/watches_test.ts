import assert from "node:assert/strict";
import { range } from "../../../common/collections.ts";
import { CURRENT, EntryStates, STALE } from "../client/entry_states.ts";
import { JuteReader, JuteWriter } from "./jute.ts";
import { NodePath } from "./path.ts";
import { WatchEvent } from "./protocol.ts";
import { WatchSet } from "./watches.ts";

/** The paths of each kind in the setWatches2 request: data, exist, child, persistent, recursive. */
function readRestoredPaths(watches) {
  const writer = new JuteWriter();
  watches.restore("", () => writer.beginFrame());
  const reader = new JuteReader(writer.takeBytes(), 4);
  if (reader.end === 0) return undefined;
  return range(5).map(() => range(reader.readInt()).map(() => reader.readString()).join());
}

Deno.test("an event removes only the one-shot watches that it triggers", () => {
  const expectedByEvent = {
    childrenChanged: ["/a", "/a", "", "/a", "/a"],
    dataChanged: ["", "", "/a", "/a", "/a"],
    deleted: ["", "", "", "/a", "/a"],
  };
  for (const [event, expected] of Object.entries(expectedByEvent)) {
    const watches = new WatchSet();
    for (const kind of ["data", "exist", "child", "persistent", "recursive"]) {
      watches.add(kind, "/a");
    }
    watches.removeTriggered(WatchEvent[event], "/other");
    watches.removeTriggered(WatchEvent[event], "/a");
    assert.deepEqual(readRestoredPaths(watches), expected, event);
  }
});

Deno.test("a watcher's data watches are restored once each, and end with the session", () => {
  const entries = ["/a", "/b", "/c"].map((path) => ({ path: new NodePath(path) }));
  const [watches, states] = [new WatchSet(), new EntryStates(entries)];
  watches.addOwner(states);
  watches.add("data", "/a");
  for (const index of entries.keys()) {
    states.set(index, CURRENT);
    states.addWatch(index);
  }
  states.removeWatch(1);
  states.markCurrentAsStale();
  assert.deepEqual(readRestoredPaths(watches), ["/a,/c", "", "", "", ""]);
  watches.clear();
  assert.equal(readRestoredPaths(watches), undefined);
  assert.deepEqual([states.get(2), states.knownCount], [STALE, 3]);
});
