import assert from "node:assert/strict";
import { REGISTRY_TYPES } from "../registries/importers.ts";
import { SourceFile } from "../validation/source.ts";
import { parseAssignment } from "./overrides.ts";
import { importRegistriesOf } from "./plans.ts";

async function listImportedTypes(text: string, ...set: string[]): Promise<string[]> {
  const source = new SourceFile("test.yaml", text);
  return (await importRegistriesOf(source, set.map(parseAssignment))).map(({ type }) => type);
}

Deno.test("a scenario imports only the registry that it names", async () => {
  for (const type of REGISTRY_TYPES) {
    const text = `registry: { type: ${type} }\nvariants: { a: { set: { seed: 2 } }, b: }`;
    assert.deepEqual(await listImportedTypes(text, "registry.servers=1"), [type]);
  }
});

Deno.test("every registry is imported if registry.type is unknown or overridden", async () => {
  const dns = "registry: { type: dns }\n";
  for (
    const [text, ...set] of [
      [""],
      ["registry: { type: ectd }"],
      [dns, "registry.type=etcd"],
      [dns, "registry={ type: etcd }"],
      [`${dns}variants: { a: { set: { registry.type: etcd } } }`],
      [`${dns}variants: { a: { set: { registry: { type: etcd } } } }`],
    ]
  ) {
    assert.deepEqual(await listImportedTypes(text, ...set), REGISTRY_TYPES, text);
  }
});
