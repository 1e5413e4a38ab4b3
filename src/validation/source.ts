import type { Document, LineCounter, Pair, ScalarTag, Tags, YAMLError, YAMLMap } from "yaml";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { formatBytes, formatCount } from "../common/format.ts";
import { suggestName } from "../common/suggest.ts";
import { LIMITS } from "./limits.ts";
import type { Path } from "./problem.ts";
import { yaml } from "./yaml.ts";

/** YAML 1.2 dropped digit separators such as `2_000`, but they are still in common use. */
const groupedInteger: ScalarTag = {
  tag: "tag:yaml.org,2002:int",
  default: true,
  test: /^[1-9]\d{0,2}(?:_\d{3})+$/,
  resolve: (text) => Number(text.replaceAll("_", "")),
};

/** As numbers, the version 3.10 would become 3.1 and the name 007 would become 7. */
const paddedNumber: ScalarTag = {
  tag: "!padded",
  default: true,
  test: /^(?:\d+\.\d*0|0\d+)$/,
  resolve: (text) => text,
};

export const YAML_OPTIONS = {
  merge: true,
  customTags: (tags: Tags) => [paddedNumber, groupedInteger, ...tags],
  logLevel: "error" as const,
};

/** The library's own check for duplicate keys is quadratic in the size of a map. */
export function parseYamlDocument(text: string, lineCounter?: LineCounter): Document {
  const options = { ...YAML_OPTIONS, lineCounter, prettyErrors: false, uniqueKeys: false };
  const document = yaml.parseDocument(text, options);
  yaml.visit(document, {
    Map(_, { items }) {
      const seenKeys = new Set<unknown>();
      for (const { key } of items) {
        if (!yaml.isScalar(key)) continue;
        // 1 and "1" become the same property. A merge key is a symbol, and may be repeated.
        const name = typeof key.value === "symbol" ? key.value : String(key.value);
        if (seenKeys.has(name)) {
          const [start, end] = key.range!;
          const message = "Map keys must be unique";
          document.errors.push(new yaml.YAMLParseError([start, end], "DUPLICATE_KEY", message));
        }
        seenKeys.add(name);
      }
    },
  });
  document.errors.sort((a, b) => a.pos[0] - b.pos[0]);
  return document;
}

const SYNTAX_HINTS: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Remove or rename one of them.",
  MULTIPLE_DOCS: 'Keep one scenario in a file, and use "variants" for more.',
  BLOCK_AS_IMPLICIT_KEY: 'Check the indentation, and put text that contains ": " in quotes.',
  MULTILINE_IMPLICIT_KEY: 'Check that ":" and a plain space follow each key.',
  TAG_RESOLVE_FAILED: 'Put text that starts with "!" in quotes.',
};

/** Keys, dotted ones too, whose values may be secrets. */
const SENSITIVE_KEY = /(?:^|\.)(?:credentials|connect|config)(?:\.|$)|password$/i;

/** The library's messages for these quote the input. */
const QUOTING_ERRORS: YAMLError["code"][] = [
  "TAG_RESOLVE_FAILED",
  "UNEXPECTED_TOKEN",
  "BAD_DQ_ESCAPE",
  "BAD_SCALAR_START",
];

const LINE_HINTS: [RegExp, string][] = [
  [/^\s*```/, "Remove the Markdown fences around the scenario."],
  [/\{.*: \$\{/, 'Between braces, put a variable in quotes, as in "${NAME}".'],
];

/** A parsed YAML or JSON file that maps each path to its line. */
export class SourceFile {
  readonly data: unknown;
  readonly #document: Document;
  readonly #lines = new yaml.LineCounter();
  readonly #pairsByKey = new Map<YAMLMap, Map<string | undefined, Pair[]>>();
  readonly #aliasTargets = new Map<unknown, unknown>();
  #sensitiveLines?: Set<number>;

  static async read(file: string): Promise<SourceFile> {
    let bytes;
    try {
      if ((await Deno.stat(file)).size > LIMITS.fileBytes) {
        throw new Error(`it is larger than ${formatBytes(LIMITS.fileBytes)}. Shorten it.`);
      }
      bytes = await Deno.readFile(file);
    } catch (error) {
      throw new InputError(`${file}:1: cannot read the file: ${getErrorMessage(error)}`);
    }
    const text = new TextDecoder().decode(bytes);
    const invalidOffset = text.search(/[\0\ufffd]/);
    if (invalidOffset >= 0) {
      const line = text.slice(0, invalidOffset).split("\n").length;
      throw new InputError(`${file}:${line}: the file is not UTF-8 text. Save it as UTF-8.`);
    }
    return new SourceFile(file, text);
  }

  constructor(readonly file: string, text: string) {
    this.#document = parseYamlDocument(text.replace(/\r\n?/g, "\n"), this.#lines);
    this.#validateSyntax(text.split(/\r\n?|\n/));
    this.#validateAliases();
    try {
      this.data = this.#document.toJS({ maxAliasCount: LIMITS.aliases });
      // Copies each aliased value, so that an override changes only one path.
      this.data = JSON.parse(JSON.stringify(this.data));
    } catch (error) {
      const [cause] = getErrorMessage(error).split("\n");
      throw new InputError(`${file}:1: ${cause}. Check the anchors (&) and aliases (*).`);
    }
  }

  /** The line of `path`, or of its longest prefix that the file contains. */
  getLine(path: Path): number {
    let node: unknown = this.#document.contents;
    let offset = yaml.isNode(node) ? node.range![0] : 0;
    for (const key of path) {
      if (yaml.isAlias(node)) node = this.#aliasTargets.get(node);
      const pair = this.#findPair(node, String(key));
      const marker = yaml.isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!yaml.isNode(marker)) break;
      offset = marker.range![0];
      node = pair ? pair.value : marker;
    }
    return this.#getLineAtOffset(offset);
  }

  /** Also searches merged maps. */
  #findPair(node: unknown, key: string): Pair | undefined {
    if (yaml.isAlias(node)) return this.#findPair(this.#aliasTargets.get(node), key);
    if (!yaml.isMap(node)) return undefined;
    const pairs = this.#pairsByKey.getOrInsertComputed(
      node,
      () => Map.groupBy(node.items, ({ key }) => yaml.isScalar(key) ? key.source : undefined),
    );
    const getPair = (text: string) => pairs.get(text)?.[0];
    const merged = getPair("<<")?.value;
    const mergedMaps = yaml.isSeq(merged) ? merged.items : [merged];
    return getPair(key) ?? mergedMaps.map((map) => this.#findPair(map, key)).find(Boolean);
  }

  #validateAliases(): void {
    const anchors = new Map<string, unknown>();
    const errors: string[] = [];
    yaml.visit(this.#document, {
      Value: (_, node) => void (node.anchor && anchors.set(node.anchor, node)),
      Alias: (_, alias, parents) => {
        const { source, range } = alias;
        const line = this.#getLineAtOffset(range![0]);
        const format = (message: string) => `${this.file}:${line}: ${message}`;
        if (this.#aliasTargets.set(alias, anchors.get(source)).size > LIMITS.aliases) {
          const limit = formatCount(LIMITS.aliases);
          throw new InputError(format(`the file has more than ${limit} aliases. Remove some.`));
        }
        if (!anchors.has(source)) {
          const [subject, hint] = this.#isSensitiveLine(line)
            ? ["an alias", 'Put text that starts with "*" in quotes.']
            : [`the alias *${source}`, suggestName(source, [...anchors.keys()])];
          errors.push(format(`${subject} has no anchor above it. ${hint}`));
        } else if (parents.some((parent) => parent === anchors.get(source))) {
          errors.push(format(`the alias *${source} is inside its own anchor. Move it out.`));
        }
      },
    });
    if (errors.length > 0) throw new InputError(errors.join("\n"));
  }

  /** Whether an error must not quote `line`, since it may hold a secret. */
  #isSensitiveLine(line: number): boolean {
    if (!this.#sensitiveLines) {
      const lines = this.#sensitiveLines = new Set<number>();
      yaml.visit(this.#document, {
        Pair: (_, { key, value }) => {
          if (!yaml.isScalar(key) || !SENSITIVE_KEY.test(String(key.value))) return;
          const lastLine = this.#getLineAtOffset((yaml.isNode(value) ? value : key).range![1] - 1);
          for (let n = this.#getLineAtOffset(key.range![0]); n <= lastLine; n++) lines.add(n);
          return yaml.visit.SKIP;
        },
      });
    }
    return this.#sensitiveLines.has(line);
  }

  #getLineAtOffset(offset: number): number {
    return Math.max(1, this.#lines.linePos(offset).line);
  }

  #validateSyntax(lines: string[]): void {
    const { errors, warnings } = this.#document;
    // A tab also causes spurious errors on the surrounding lines.
    const tabs = errors.filter((error) => error.code === "TAB_AS_INDENT");
    const byLine = new Map<number, string>();
    for (const error of tabs.length > 0 ? tabs : [...errors, ...warnings]) {
      const line = this.#getLineAtOffset(error.pos[0]);
      if (byLine.has(line)) continue;
      const hint = LINE_HINTS.find(([pattern]) => pattern.test(lines[line - 1]))?.[1] ??
        SYNTAX_HINTS[error.code] ?? "Check the indentation, brackets and quotes here.";
      const isSensitive = QUOTING_ERRORS.includes(error.code) && this.#isSensitiveLine(line);
      const message = isSensitive ? "A value is not valid YAML" : error.message;
      const cause = error.code === "MULTIPLE_DOCS" ? "A second document starts" : message;
      byLine.set(line, `${this.file}:${line}: ${cause}. ${hint}`);
    }
    if (byLine.size > 0) throw new InputError([...byLine.values()].join("\n"));
  }
}
