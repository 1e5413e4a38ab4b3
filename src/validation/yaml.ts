import type * as Library from "yaml";
import manifest from "yaml/package.json" with { type: "json" };

// Deno would select the package's `node` export. That one is CommonJS, which takes twice as long to
// load, and it reads two environment variables for every token.
const defaultExportUrl = new URL(
  manifest.exports["."].default,
  import.meta.resolve("yaml/package.json"),
);

export const yaml: typeof Library = await import(defaultExportUrl.href);
