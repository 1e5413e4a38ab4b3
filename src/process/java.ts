import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { RunError } from "../common/errors.ts";
import { ensureCachedDirectory, type FetchContext } from "./cache.ts";
import { type JarSet, resolveJars } from "./maven.ts";
import { assertToolchainVersion, getToolVersion, JAVA, runTool } from "./tools.ts";

export interface JavaSettings {
  heap: number;
  /** `quick` disables the optimising compiler, which in a short run doubles a server's CPU use. */
  jit: "quick" | "full";
}

/**
 * Returns the release, platform and build date of the HotSpot JVM on the PATH, if there is one.
 * Unlike `--version`, this does not initialize the JVM, and takes a tenth of the time.
 */
export async function getJavaBuild(): Promise<string | undefined> {
  const args = ["-c", "exec java -Xinternalversion"];
  const { success, stdout } = await new Deno.Command("/bin/sh", { args }).output();
  return success ? new TextDecoder().decode(stdout).trim() : undefined;
}

export async function getJavaVersion(): Promise<string | undefined> {
  const [, version] = /JRE \((\d+(?:\.\d+)*)/.exec(await getJavaBuild() ?? "") ?? [];
  return version ?? await getToolVersion(JAVA.command);
}

export function addJvmOptions([java, ...args]: string[], jvmOptions: string[]): string[] {
  return [java, ...jvmOptions, ...args];
}

/** Returns the entries of the `-cp` option of a Java `command`. */
export function getClassPath(command: string[]): string[] {
  return command[command.indexOf("-cp") + 1].split(":");
}

/** Returns `java` and its JVM options. The caller appends the class path and main class. */
export async function buildJavaCommand(
  { heap, jit }: JavaSettings,
  tempDirectory: string,
  properties: Record<string, string | number | boolean>,
): Promise<string[]> {
  assertToolchainVersion(JAVA, await getJavaVersion());
  return [
    "java",
    `-Xmx${Math.round(heap / 1024)}k`,
    ...jit === "quick" ? ["-XX:TieredStopAtLevel=1"] : [],
    // Exit when out of memory, as under the servers' standard start scripts.
    "-XX:+ExitOnOutOfMemoryError",
    // The GC log is the source of the heap usage metric.
    "-Xlog:gc:stderr",
    // A killed JVM would leave its perf data file behind.
    "-XX:-UsePerfData",
    `-Djava.io.tmpdir=${tempDirectory}`,
    "-Djava.net.preferIPv4Stack=true",
    ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
  ];
}

/** An SLF4J logger that requires no configuration file. */
export const SIMPLE_LOGGER = {
  artifacts: ["org.slf4j:slf4j-api:2.0.20", "org.slf4j:slf4j-simple:2.0.20"],
  properties: {
    "org.slf4j.simpleLogger.showDateTime": true,
    "org.slf4j.simpleLogger.dateTimeFormat": "HH:mm:ss.SSS",
    "org.slf4j.simpleLogger.showShortLogName": true,
  },
};

/** An AOT cache cannot be built for a class path with a directory of classes. */
const CLASSES_JAR = "classes.jar";

/** Compiles and caches `sources` (by file name). Returns a class path that includes `jars`. */
export async function compileJavaSources(
  jars: JarSet,
  sources: Record<string, string>,
  context: FetchContext,
): Promise<string> {
  const jarPath = await resolveJars(jars, context);
  const files = Object.keys(sources);
  // Targeting the oldest supported release lets one cache entry serve every JVM.
  const release = JAVA.minVersion;
  const buildInputs = [jars, sources, release, CLASSES_JAR];
  const entry = { category: "classes", name: jars.name, buildInputs };
  const directory = await ensureCachedDirectory(entry, context, async (workDirectory) => {
    context.reportProgress(`compiling ${files.join(" and ")} (first use only)`);
    for (const file of files) await Deno.writeTextFile(join(workDirectory, file), sources[file]);
    const cwd = dirname(jarPath);
    const classDirectory = join(workDirectory, "classes");
    // These modules also exist in runtimes that have no javac or jar command, such as Debian's.
    const runModule = (name: string, args: string[]) =>
      runTool(["java", "-XX:TieredStopAtLevel=1", "-m", name, ...args], cwd, context.signal);
    const errorOutput = await runModule("jdk.compiler/com.sun.tools.javac.Main", [
      ...["-source", release, "-target", release, "-proc:none", "-d", classDirectory],
      ...["-cp", globSync("*.jar", { cwd }).join(":")],
      ...files.map((file) => join(workDirectory, file)),
    ]) ?? await runModule("jdk.jartool/sun.tools.jar.Main", [
      ...["--create", "--file", join(workDirectory, CLASSES_JAR), "-C", classDirectory, "."],
    ]);
    if (errorOutput === undefined) return workDirectory;
    throw new RunError(
      "dependency-unavailable",
      `Compiling ${files.join(" and ")} requires JDK ${release} or later on the PATH. ` +
        `Compiler output: ${errorOutput.slice(0, 500)}`,
    );
  });
  return `${join(directory, CLASSES_JAR)}:${jarPath}`;
}
