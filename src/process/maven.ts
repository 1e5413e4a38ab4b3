import { join } from "node:path";
import { RunError } from "../common/errors.ts";
import { readLineBatches } from "../common/lines.ts";
import { ensureCachedDirectory, type FetchContext } from "./cache.ts";
import { MAVEN, removeUrlCredentials, requireToolchain } from "./tools.ts";

export interface JarSet {
  /** Used in messages and in the name of the cache directory. */
  name: string;
  /** As `group:artifact:version`. */
  artifacts: string[];
  /** As `group:artifact`. Excluded from the transitive dependencies. */
  exclusions: string[];
  /** As `group:artifact:version`. Bills of materials, which pin transitive versions. */
  boms?: string[];
}

const COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies";

/** Returns a class path for `jars`. On a cache miss, runs Maven with the user's settings. */
export async function resolveJars(jars: JarSet, context: FetchContext): Promise<string> {
  const pom = buildPom(jars);
  const entry = { category: "jars", name: jars.name, buildInputs: pom };
  const directory = await ensureCachedDirectory(entry, context, async (workDirectory) => {
    await requireToolchain(MAVEN);
    await Deno.writeTextFile(join(workDirectory, "pom.xml"), pom);
    await runMaven(jars.name, workDirectory, context);
    return join(workDirectory, "jars");
  });
  return join(directory, "*");
}

async function runMaven(name: string, cwd: string, context: FetchContext): Promise<void> {
  const { signal, reportProgress } = context;
  reportProgress(`fetching ${name} with Maven (first use only)`);
  const maven = new Deno.Command("mvn", {
    // -U ignores cached failures, such as those of an offline attempt.
    args: ["-B", "-U", COPY_GOAL, "-DincludeScope=runtime", "-DoutputDirectory=jars"],
    cwd,
    signal,
    stdin: "null",
    stdout: "piped",
    stderr: "piped",
  }).spawn();
  const stderrText = new Response(maven.stderr).text();
  const errors: string[] = [];
  let fileCount = 0;
  for await (const lines of readLineBatches(maven.stdout)) {
    for (const line of lines) {
      if (line.includes("Downloaded from")) {
        reportProgress(`fetching ${name} with Maven (first use only, ${++fileCount} files)`);
      }
      if (line.startsWith("[ERROR]")) errors.push(line.slice("[ERROR] ".length));
    }
  }
  const [{ success }, output] = await Promise.all([maven.status, stderrText]);
  signal.throwIfAborted();
  if (success) return;
  const cause = removeUrlCredentials(errors[0] ?? output).trim();
  const reason = `Maven could not fetch ${name}. Check the version and the network. ${cause}`;
  throw new RunError("dependency-unavailable", reason);
}

/** Coordinates contain only letters, digits, dots and dashes, so they need no XML escaping. */
function buildPom({ artifacts, exclusions, boms = [] }: JarSet): string {
  const toXml = (coordinates: string) =>
    coordinates.split(":").map((value, i) => {
      const tag = ["groupId", "artifactId", "version"][i];
      return `<${tag}>${value}</${tag}>`;
    }).join("");
  const excluded = exclusions.map((name) => `<exclusion>${toXml(name)}</exclusion>`).join("");
  const dependencies = artifacts.map((artifact) =>
    `<dependency>${toXml(artifact)}<exclusions>${excluded}</exclusions></dependency>`
  ).join("");
  const imports = boms.map((bom) =>
    `<dependency>${toXml(bom)}<type>pom</type><scope>import</scope></dependency>`
  ).join("");
  return `<project><modelVersion>4.0.0</modelVersion>${toXml("rollcall:jars:1")}` +
    `<dependencyManagement><dependencies>${imports}</dependencies></dependencyManagement>` +
    `<dependencies>${dependencies}</dependencies></project>`;
}
