import assert from "node:assert/strict";
import { formatTable } from "./text_table.ts";

Deno.test("columns are aligned by display width, without color sequences", () => {
  const rows = [["\x1b[32mok\x1b[39m", "1", "a"], ["北京市", "100", "b"]];
  assert.deepEqual(formatTable(rows, { right: [1, 2] }).split("\n"), [
    "  \x1b[32mok\x1b[39m        1  a",
    "  北京市  100  b",
  ]);
});

Deno.test("the last column wraps at the total width, and loses no character", () => {
  const rows = [["id", `one two three four ${"x".repeat(20)}`], ["a\nb", "end"]];
  assert.deepEqual(formatTable(rows, { width: 20 }).split("\n"), [
    "  id  one two three",
    "      four xxxxxxxxx",
    "      xxxxxxxxxxx",
    "  a   end",
    "  b",
  ]);
});
