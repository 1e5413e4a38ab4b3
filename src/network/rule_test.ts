import assert from "node:assert/strict";
import { type Boundary, createCrossingPredicate, getServerNode } from "./rule.ts";

/** Every ordered pair of the nodes 1 to 4 that crosses, as "12" for 1 to 2. */
function listCrossingPairs(boundary: Boundary): string {
  const crosses = createCrossingPredicate(boundary);
  const nodes = [1, 2, 3, 4];
  return nodes.flatMap((a) => nodes.filter((b) => crosses(a, b)).map((b) => `${a}${b}`)).join(" ");
}

Deno.test("sides are separated, and unlisted nodes reach all nodes", () => {
  assert.equal(listCrossingPairs({ sides: [[1, 2], [3]], direction: "both" }), "13 23 31 32");
  assert.equal(
    listCrossingPairs({ sides: [[1], [2], [3]], direction: "both" }),
    "12 13 21 23 31 32",
  );
});

Deno.test("one side is separated from the rest, except the nodes in restWithout", () => {
  assert.equal(
    listCrossingPairs({ sides: [[1]], restWithout: [], direction: "both" }),
    "12 13 14 21 31 41",
  );
  assert.equal(
    listCrossingPairs({ sides: [[1]], restWithout: [1, 2], direction: "both" }),
    "13 14 31 41",
  );
});

Deno.test("a direction is relative to the first side", () => {
  assert.equal(listCrossingPairs({ sides: [[1], [2], [3]], direction: "outbound" }), "12 13");
  assert.equal(listCrossingPairs({ sides: [[1], [2], [3]], direction: "inbound" }), "21 31");
});

Deno.test("a node that two sides name stays on the first", () => {
  assert.equal(listCrossingPairs({ sides: [[1, 2], [2, 3]], direction: "both" }), "13 23 31 32");
});

Deno.test("the first server and the first slot are different nodes", () => {
  assert.ok(
    createCrossingPredicate({ sides: [[getServerNode(0)], [0]], direction: "both" })(
      0,
      getServerNode(0),
    ),
  );
});
