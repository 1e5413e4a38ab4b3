import { deepEqual, ok } from "node:assert/strict";
import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";

const ROOT = join(import.meta.dirname, "../..");
const MARKDOWN_FILES = listFiles(["*.md", "docs/**/*.md"]);
const SOURCE_FILES = listFiles([
  "*.{ts,yml}",
  "{adapters,bench,examples,scenarios,src}/**/*.{cjs,java,ts,tsx,yaml,yml}",
]);

const LINK = /\]\((?!https?:)([^)\s]+)\)/g;
const REPOSITORY_PATH = /`((?:adapters|bench|docs|examples|src|tests)\/[\w./-]*)`/g;
const DOCS_PATH = /(?<![\w/.-])(docs\/[\w/-]+\.md(?:#[\w-]+)?)/g;

function listFiles(patterns) {
  return globSync(patterns, { cwd: ROOT });
}

/** Returns the text of `file`, without fenced code blocks if it is Markdown. */
function readText(file) {
  const text = Deno.readTextFileSync(join(ROOT, file));
  return file.endsWith(".md") ? text.replace(/^ *```[^]*?^ *```/gm, "") : text;
}

/** Returns the anchors that GitHub generates for the headings of `file`. */
function listAnchors(file) {
  return [...readText(file).matchAll(/^#+ (.+)$/gm)]
    .map(([, heading]) => heading.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

/** Returns each match of `pattern` in `files`, with its path resolved from `getBase(file)`. */
function findReferences(files, pattern, getBase = () => ".") {
  const references = files.flatMap((file) =>
    [...readText(file).matchAll(pattern)].map(([, target]) => {
      const [path, anchor] = target.split("#");
      return { file, path: path ? join(getBase(file), path) : file, anchor };
    })
  );
  ok(references.length > 0, `${pattern} matched nothing`);
  return references;
}

function isBroken({ path, anchor }) {
  return !existsSync(join(ROOT, path)) || Boolean(anchor && !listAnchors(path).includes(anchor));
}

Deno.test("every relative link and anchor in the Markdown files resolves", () => {
  deepEqual(findReferences(MARKDOWN_FILES, LINK, dirname).filter(isBroken), []);
});

Deno.test("every repository path in the Markdown files exists", () => {
  deepEqual(findReferences(MARKDOWN_FILES, REPOSITORY_PATH).filter(isBroken), []);
});

Deno.test("every docs path in the source, scenarios and examples exists", () => {
  deepEqual(findReferences(SOURCE_FILES, DOCS_PATH).filter(isBroken), []);
});

Deno.test("the index links to every page under docs/", () => {
  const index = "docs/README.md";
  const linked = new Set(findReferences([index], LINK, dirname).map(({ path }) => path));
  deepEqual(listFiles(["docs/**/*.md"]).filter((page) => page !== index && !linked.has(page)), []);
});
