import type { z } from "zod";
import { formatCountWithNoun } from "../common/format.ts";
import { suggestName } from "../common/suggest.ts";
import { LIMITS } from "./limits.ts";
import { isSecretReference } from "./secret_reference.ts";

export type Path = readonly PropertyKey[];

/** A validation error at `path` in a scenario. */
export interface Problem {
  path: Path;
  /** Continues a sentence whose subject is `path`. It states the rule, the value and a remedy. */
  message: string;
}

/** A parsed value, or a message in the form of `Problem.message`. */
export type Parsed<T> = { value: T } | { problem: string };

/** Thrown by code that cannot continue after `problems`. */
export class ValidationError extends Error {
  constructor(readonly problems: Problem[]) {
    super(problems.slice(0, LIMITS.problems).map(formatProblem).join("\n"));
  }
}

export function formatProblem({ path, message }: Problem): string {
  const subject = path.length === 0 ? "the scenario" : path.map(String).join(".");
  // Inside braces, YAML reads the URL after an unquoted comma as one more key.
  return removeUrlCredentials(`${subject} ${message}`);
}

/** Removes the user information and the `password` parameter of each URL in `text`. */
export function removeUrlCredentials(text: string): string {
  if (!/:\/\/|password=/i.test(text)) return text;
  return text.replace(/\S+/g, (word) => {
    const [start, end] = [word.indexOf("://"), word.lastIndexOf("@")];
    const rest = start >= 0 && end > start ? word.slice(0, start + 3) + word.slice(end + 1) : word;
    return rest.replace(/(?<=[?&]password=)[^&]+/gi, "");
  });
}

export function isMap(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

type Issue = z.core.$ZodIssue;

const TYPE_LABELS: Record<string, string> = {
  object: "a map of keys and values",
  record: "a map of names and values",
  array: "a list",
  string: "a string",
  int: "an integer",
  number: "a number",
  boolean: "true or false",
};

/** Invalid values under these keys are not quoted in errors, which may be logged. */
const SENSITIVE_KEYS: PropertyKey[] = ["credentials", "connect"];

/** Parses `input`, and converts each issue of `schema` to a `Problem`. */
export function validateInput<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value?: z.output<Schema>; problems: Problem[] } {
  const result = schema.safeParse(input, { reportInput: true, error: formatUnknownKeyHints });
  if (result.success) return { value: result.data, problems: [] };
  return { problems: result.error.issues.flatMap((issue) => toProblems(issue, [])) };
}

/** Only an error map has access to the schema, whose keys the suggestions need. */
function formatUnknownKeyHints(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape).filter((key) => key !== "$schema");
  return issue.keys.map((key) => suggestName(key, known)).join("\n");
}

function toProblems(issue: Issue, parent: Path): Problem[] {
  const path = [...parent, ...issue.path];
  if (issue.code === "unrecognized_keys") {
    const hints = issue.message.split("\n");
    return issue.keys.map((key, i) => ({
      path: [...path, key],
      message: `is not a known key. ${findSyntaxHint(key) ?? hints[i]}`,
    }));
  }
  if (issue.code === "invalid_key") return issue.issues.flatMap((inner) => toProblems(inner, path));
  if (issue.code === "invalid_union" && issue.errors.length > 0 && issue.input !== undefined) {
    const intendedIssues = issue.errors.find((issues) =>
      !issues.some((inner) =>
        isWrongType(inner) || isMapForEnum(inner) || isNestedSetting(inner, path)
      )
    );
    if (intendedIssues) return intendedIssues.flatMap((inner) => toProblems(inner, path));
  }
  const message = describeIssue(issue);
  if (!path.some((key) => SENSITIVE_KEYS.includes(key))) return [{ path, message }];
  return [{ path, message: message.replace(`, not ${JSON.stringify(issue.input)}`, "") }];
}

/** Recognizes syntax errors that YAML parses as an extra key. */
function findSyntaxHint(key: string): string | undefined {
  if (/^\w+:\S/.test(key)) return 'Put a plain space after ":".';
  if (/^\d/.test(key)) return "A comma ends a value: write numbers as in 2000 or 1.5s.";
  if (key.startsWith("//")) return 'Start a comment with "#".';
}

function isWrongType(issue: Issue): issue is z.core.$ZodIssueInvalidType {
  // A fraction in place of an integer still selects the numeric branch of a union.
  return issue.code === "invalid_type" && issue.path.length === 0 && issue.expected !== "int";
}

function isMapForEnum(issue: Issue): boolean {
  return issue.code === "invalid_value" && issue.path.length === 0 && isMap(issue.input);
}

/** A map in `config` without the key `file` was not meant as a secret reference. */
function isNestedSetting(issue: Issue, parent: Path): boolean {
  return parent[1] === "config" && issue.path[0] === "file" && issue.input === undefined;
}

function describeIssue(issue: Issue): string {
  if (issue.code === "invalid_union" && issue.discriminator) {
    const { options = [] } = issue as { options?: unknown[] };
    const choice = isMap(issue.input) ? issue.input[issue.discriminator] : undefined;
    return describeInvalidChoice(choice, options);
  }
  if (issue.code === "invalid_value") return describeInvalidChoice(issue.input, issue.values);
  if (issue.input === undefined && issue.code !== "custom") return "is missing. Add it.";
  switch (issue.code) {
    case "invalid_type":
      return describeWrongType([issue.expected], issue.input);
    case "invalid_union": {
      const expected = issue.errors.flat().filter(isWrongType).map((inner) => inner.expected);
      return describeWrongType(expected, issue.input);
    }
    case "too_small":
      return describeOutOfRange("at least", issue.origin, Number(issue.minimum), issue.input);
    case "too_big":
      return describeOutOfRange("at most", issue.origin, Number(issue.maximum), issue.input);
    default:
      return issue.message;
  }
}

function describeInvalidChoice(input: unknown, options: readonly unknown[]): string {
  const known = options.map(String);
  const choices = `Use one of: ${known.join(", ")}.`;
  if (input === undefined) return `is missing. ${choices}`;
  if (input === null) return `is empty. ${choices}`;
  if (typeof input === "string" && known.includes(input)) {
    return `must be written without quotes: ${input}.`;
  }
  const hint = typeof input === "string" ? suggestName(input, known) : choices;
  return `cannot be ${JSON.stringify(input)}. ${hint}`;
}

function describeWrongType(expected: string[], input: unknown): string {
  const rule = `must be ${expected.map((type) => TYPE_LABELS[type] ?? type).join(", or ")}`;
  if (input === null) return `is empty, but ${rule}. Fill it in or remove it.`;
  if (typeof input === "object") {
    return `${rule}, not ${Array.isArray(input) ? "a list" : "a map"}. Check "-" and indentation.`;
  }
  return `${rule}, not ${JSON.stringify(input)}. ${getRewriteHint(expected, input)}`;
}

function getRewriteHint(expected: string[], input: unknown): string {
  if (expected.includes("string")) return "Put it in quotes.";
  if (expected.includes("boolean")) return "Write one of those, without quotes.";
  if (expected.includes("number") || expected.includes("int")) {
    const isInteger = /^\d+(?:\.0+)?$/.test(String(input));
    return isInteger ? `Write it as ${Number(input)}.` : "Write only digits.";
  }
  return expected.includes("array") ? "Write it as [a, b]." : "Write it as { key: value }.";
}

function describeOutOfRange(side: string, origin: string, bound: number, input: unknown): string {
  const fix = side === "at least" ? "Add to it." : "Shorten it.";
  if (origin === "array") {
    const rule = `must have ${side} ${formatCountWithNoun(bound, "entry", "entries")}`;
    return `${rule}${Array.isArray(input) ? `, not ${input.length}` : ""}. ${fix}`;
  }
  if (origin === "string") {
    return `must have ${side} ${formatCountWithNoun(bound, "character")}. ${fix}`;
  }
  return `must be ${side} ${bound}, not ${input}. ${side === "at least" ? "Raise" : "Lower"} it.`;
}

type Leaf = { path: string[]; value: unknown };

/** Lists every value that is not a map, with its path. `{ file: path }` counts as one value. */
export function listLeaves(value: unknown, path: string[] = []): Leaf[] {
  if (!isMap(value) || "file" in value && isSecretReference(value)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, child]) => listLeaves(child, [...path, key]));
}
