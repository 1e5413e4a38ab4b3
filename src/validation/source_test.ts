import assert from "node:assert/strict";
import { range } from "../common/collections.ts";
import { assertRejected, FLEET, loadTestPlan } from "../scenario/scenario_testing.ts";
import { LIMITS } from "./limits.ts";
import { SourceFile } from "./source.ts";

const parseText = (text: string) => new SourceFile("test.yaml", text).data;

async function readFromFile(content: string | Uint8Array): Promise<SourceFile> {
  const file = await Deno.makeTempFile();
  try {
    const bytes = typeof content === "string" ? new TextEncoder().encode(content) : content;
    await Deno.writeFile(file, bytes);
    return await SourceFile.read(file);
  } finally {
    await Deno.remove(file);
  }
}

Deno.test("a byte-order mark and any line ending change neither data nor lines", async () => {
  for (const ending of ["\n", "\r\n", "\r"]) {
    const source = await readFromFile(`\ufeff# note\n${FLEET}`.replaceAll("\n", ending));
    assert.deepEqual(source.data, parseText(FLEET));
    assert.equal(source.getLine(["consumers", "web"]), 6);
  }
});

Deno.test("a file that is not UTF-8, or is too large, is rejected", async () => {
  await assert.rejects(readFromFile(Uint8Array.of(0x0a, 0x61, 0xe9)), /:2: the file is not UTF-8/);
  await assert.rejects(readFromFile("#".repeat(LIMITS.fileBytes + 1)), /:1: .*larger than/);
});

Deno.test("JSON may be indented with tabs", () => {
  assert.deepEqual(parseText(JSON.stringify(parseText(FLEET), null, "\t")), parseText(FLEET));
});

Deno.test("words and versions stay as written, and digits may be grouped", () => {
  assert.deepEqual(
    parseText("[no, on, 3.10, 1.0, 007, 2024-01-02, 2_000, 0, 10, 1.5]"),
    ["no", "on", "3.10", "1.0", "007", "2024-01-02", 2000, 0, 10, 1.5],
  );
  const { scenario } = loadTestPlan(FLEET, "providers.base.metadata.app.version=3.10");
  assert.deepEqual(scenario.groups[0].metadata, { "app.version": "3.10" });
});

const MERGED = `registry: { type: zookeeper }
providers:
  east: &zone
    count: 4
    metadata: { tier: gold }
  west:
    <<: *zone
    count: 6
`;

Deno.test("merged keys apply, and an override changes only one use of an anchor", () => {
  const { groups } = loadTestPlan(MERGED, "providers.east.metadata.tier=tin").scenario;
  assert.deepEqual(groups.map(({ count, metadata }) => [count, metadata.tier]), [
    [4, "tin"],
    [6, "gold"],
  ]);
});

Deno.test("a problem in a merged key points to where it is written", () => {
  assertRejected(MERGED.replace("metadata", "metdata"), /^5: providers.east/, /^5: providers.west/);
});

Deno.test("an alias without an anchor, or inside its own, is rejected at its line", () => {
  assertRejected(MERGED.replace("*zone", "*zome"), /^7: .*Did you mean "zone"/);
  assertRejected(`${FLEET}client: &a { b: *a }`, /^6: .*inside its own anchor/);
});

Deno.test("aliases that multiply are rejected before they are expanded", () => {
  const levels = range(12).map((i) => `a${i + 1}: &a${i + 1} [${range(9).map(() => `*a${i}`)}]`);
  assertRejected(["a0: &a0 [x]", ...levels].join("\n"), /^1: Excessive alias count/);
});

Deno.test("fences and a variable between braces are named as the cause", () => {
  assertRejected("```yaml\n" + FLEET + "```\n", /^1: .*Markdown fences/, /^7: .*Markdown fences/);
  assertRejected(FLEET + "client: { preset: ${PRESET} }", /^6: .*put a variable in quotes/);
});

Deno.test("a typo in registry.type is matched against every registry", () => {
  assertRejected("registry: { type: kafak, centres: 2 }", /Did you mean "kafka"/);
  assertRejected("registry: {}", /Use one of: zookeeper, kafka, eureka/);
});
