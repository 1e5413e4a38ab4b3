import { gfmToMarkdown } from "mdast-util-gfm";
import { toMarkdown } from "mdast-util-to-markdown";
import { sanitizeLine, sanitizeText } from "./sanitize.ts";

type Node = Parameters<typeof toMarkdown>[0];
type NodeOf<Type> = Extract<Node, { type: Type }>;

/** A string is always escaped as plain text. */
type Inline = string | NodeOf<"strong">;
export type Block = NodeOf<"heading" | "paragraph" | "list" | "table" | "code">;

function toPhrasingContent(part: Inline) {
  return [typeof part === "string" ? { type: "text" as const, value: sanitizeLine(part) } : part];
}

export function createStrong(text: string): Inline {
  return { type: "strong", children: toPhrasingContent(text) };
}

export function createHeading(depth: 1 | 2 | 3, text: string): Block {
  return { type: "heading", depth, children: toPhrasingContent(text) };
}

export function createParagraph(content: Inline): Block {
  return { type: "paragraph", children: toPhrasingContent(content) };
}

export function createList(items: string[]): Block {
  return {
    type: "list",
    spread: false,
    children: items.map((item) => ({ type: "listItem", children: [createParagraph(item)] })),
  };
}

/** The first row is the header. The columns from `rightFrom` on are right-aligned. */
export function createTable(rows: string[][], { rightFrom = Infinity } = {}): Block {
  return {
    type: "table",
    align: rows[0].map((_, column) => column >= rightFrom ? "right" : null),
    children: rows.map((row) => ({
      type: "tableRow",
      children: row.map((cell) => ({ type: "tableCell", children: toPhrasingContent(cell) })),
    })),
  };
}

export function createCodeBlock(text: string, lang?: string): Block {
  return { type: "code", lang, value: sanitizeText(text) };
}

/** Serializes GitHub Flavored Markdown, which GitLab reads too. */
export function serializeMarkdown(blocks: Block[]): string {
  return toMarkdown(
    { type: "root", children: blocks },
    {
      bullet: "-",
      extensions: [gfmToMarkdown({ tablePipeAlign: false })],
      // GitHub and GitLab render $...$ as mathematics.
      unsafe: [{ character: "$", inConstruct: "phrasing" }],
    },
  );
}
