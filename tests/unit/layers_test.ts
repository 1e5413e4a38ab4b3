import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dirname, "../..");
const SOURCE_DIRECTORY = join(ROOT, "src");

/** A directory may import only from the directories before it. */
const LAYERS = [
  "common",
  "validation",
  "history",
  "network",
  "process",
  "model",
  "client",
  "protocols",
  "driver",
  "registries",
  "schedule",
  "faults",
  "scenario",
  "analysis",
  "report",
  "cluster",
  "fleet",
  "shards",
  "run",
  "library",
  "capacity",
  "cli",
];

const REGISTRY_INDEXES = ["registries/mod.ts", "registries/importers.ts"];
/** The backends of `registries/bus/`, which the rest of that directory must not import. */
const BUS_BACKENDS = ["kafka"];

/** Any quoted relative module path: static, type-only or dynamic import, re-export or worker URL. */
const MODULE_PATH = /["'`](\.\.?\/[^"'`\s]+\.tsx?)["'`]/g;

function listImports(file, source) {
  return [...source.matchAll(MODULE_PATH)].map(([, specifier]) => join(dirname(file), specifier));
}

/** Returns the rule that an import violates, if any. Both paths are relative to `src/`. */
function findViolation(importer, imported) {
  const [[fromLayer, fromRegistry, fromBackend], [toLayer, toRegistry, toBackend]] = [
    importer.split("/"),
    imported.split("/"),
  ];
  if (/_test(ing)?\.tsx?$/.test(imported)) return "test-code";
  if (!LAYERS.includes(fromLayer) || !LAYERS.includes(toLayer)) return "unknown-layer";
  if (LAYERS.indexOf(toLayer) > LAYERS.indexOf(fromLayer)) return "upward";
  if (toLayer !== "registries") return undefined;
  if (fromLayer !== "registries") {
    return REGISTRY_INDEXES.includes(imported) ? undefined : "past-contract";
  }
  if (REGISTRY_INDEXES.includes(importer)) return undefined;
  if (fromRegistry !== toRegistry) return "between-registries";
  if (toRegistry === "bus" && BUS_BACKENDS.includes(toBackend) && fromBackend !== toBackend) {
    return "bus-to-backend";
  }
}

const importsByFile = new Map(
  globSync("**/*.{ts,tsx}", { cwd: SOURCE_DIRECTORY })
    .filter((file) => !/_test(ing)?\.tsx?$/.test(file))
    .map((file) => [file, listImports(file, Deno.readTextFileSync(join(SOURCE_DIRECTORY, file)))]),
);

Deno.test("every import in src/ follows the layer order", () => {
  const imports = [...importsByFile].flatMap(([file, targets]) => targets.map((to) => [file, to]));
  assert.ok(imports.length > importsByFile.size, "MODULE_PATH matches too few imports");
  const violations = imports.flatMap(([file, target]) => {
    const rule = findViolation(file, target);
    return rule ? `${file} -> ${target}: ${rule}` : [];
  });
  assert.deepEqual(violations, []);
});

Deno.test("the layers are the directories of src/, in the order of docs/architecture.md", () => {
  const directories = [...Deno.readDirSync(SOURCE_DIRECTORY)].map(({ name }) => name);
  assert.deepEqual(directories.toSorted(), LAYERS.toSorted());
  const page = Deno.readTextFileSync(join(ROOT, "docs/architecture.md"));
  const documented = [...page.matchAll(/^\| `(?:src\/)?(\w+)\/?` /gm)].map(([, name]) => name);
  assert.deepEqual([...new Set(documented)].filter((name) => LAYERS.includes(name)), LAYERS);
});

Deno.test("each kind of forbidden import is detected", () => {
  for (
    const [file, source, expectedRule] of [
      ["common/a.ts", 'import type { B } from "../run/b.ts";', "upward"],
      ["common/a.ts", 'export * from "../run/b.ts";', "upward"],
      ["report/html/a.tsx", 'await import("../../cli/b.ts");', "upward"],
      ["run/a.ts", 'import "../new/b.ts";', "unknown-layer"],
      ["run/a.ts", 'import "../../mod.ts";', "unknown-layer"],
      ["run/a.ts", 'import "./b_testing.ts";', "test-code"],
      ["run/a.ts", 'import "../registries/dns/mod.ts";', "past-contract"],
      ["registries/dns/a.ts", 'import "../etcd/b.ts";', "between-registries"],
      ["registries/bus/centre/a.ts", 'import "../kafka/b.ts";', "bus-to-backend"],
      ["registries/bus/kafka/a.ts", 'import "../centre/b.ts";', undefined],
      ["run/a.ts", 'import "../registries/mod.ts";', undefined],
    ]
  ) {
    const rules = listImports(file, source).map((target) => findViolation(file, target));
    assert.deepEqual(rules, [expectedRule], `${file}: ${source}`);
  }
});
