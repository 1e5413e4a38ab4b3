import { existsSync, globSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage, InputError } from "../common/errors.ts";
import {
  type CacheEntry,
  ensureCachedDirectory,
  type FetchContext,
  getCacheEntryDirectory,
} from "./cache.ts";
import { addJvmOptions, getClassPath, getJavaBuild } from "./java.ts";
import { readLogTail } from "./log_file.ts";
import { SupervisedProcess, waitForExit } from "./supervised_process.ts";

const AOT_VARIABLE = "ROLLCALL_AOT_CACHE";

/** The cache's objects are loaded into the heap, where they would affect a test of a small one. */
const MIN_HEAP_BYTES = 128 * 1024 ** 2;
/** Near 32 GB, the JVM stops compressing pointers, and rejects a cache with compressed ones. */
const MAX_HEAP_BYTES = 30 * 1024 ** 3;
/** The JVM takes options from these, and an option may be incompatible with a cache. */
const OPTION_VARIABLES = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
const JVM_TIMEOUT_MS = 300_000;

const CACHE_FILE = "classes.aot";
const FAILURE_FILE = "failure.txt";

/** Profiles from the training run would change which methods the JIT compiles, and how. */
const NO_PROFILES = ["-XX:+UnlockDiagnosticVMOptions", "-XX:-AOTRecordTraining"];

/** Runs a representative workload on a JVM with `jvmOptions`, and ends that JVM with SIGTERM. */
export type Trainer = (jvmOptions: string[]) => Promise<void>;

/** Throws an `InputError` unless `AOT_VARIABLE` is empty, `on` or `off`, in either case. */
export function isAotCacheEnabled(value = Deno.env.get(AOT_VARIABLE) ?? ""): boolean {
  const setting = value.trim().toLowerCase() || "on";
  if (setting === "on" || setting === "off") return setting === "on";
  throw new InputError(`${AOT_VARIABLE} must be on or off, not ${JSON.stringify(value)}.`);
}

function getUseOptions(file: string): string[] {
  return [
    `-XX:AOTCache=${file}`,
    // By default the JVM would silently ignore a mismatched cache, and not check its CRC.
    ...["-XX:AOTMode=on", "-XX:+VerifySharedSpaces"],
    // Mapping the cache at a random address would copy each of its pages.
    ...["-XX:+UnlockDiagnosticVMOptions", "-XX:ArchiveRelocationMode=0"],
  ];
}

/** JDK 25.0.3 accepts a cache of other jars, and runs their classes, so the key must cover them. */
function describeJars(classPath: string[]) {
  const listJars = (entry: string) =>
    entry.endsWith("*")
      ? globSync("*.jar", { cwd: dirname(entry) }).sort().map((name) => join(dirname(entry), name))
      : entry;
  return classPath.flatMap(listJars).map((path) => {
    const { size, mtimeMs } = statSync(path);
    return [path, size, Math.floor(mtimeMs / 1000)];
  });
}

/** The JDK's ahead-of-time cache of the loaded and linked classes of one class path. */
export class AotCache {
  readonly directory: string;

  private constructor(readonly entry: CacheEntry, readonly classPath: string[]) {
    this.directory = getCacheEntryDirectory(entry);
  }

  /** Returns the cache for the Java `command`, built or not, unless it cannot use one. */
  static async locate(name: string, command: string[], heapBytes: number) {
    if (!isAotCacheEnabled()) return undefined;
    if (heapBytes < MIN_HEAP_BYTES || heapBytes > MAX_HEAP_BYTES) return undefined;
    const javaBuild = await getJavaBuild();
    if (!javaBuild) return undefined;
    const classPath = getClassPath(command);
    const options = [NO_PROFILES, OPTION_VARIABLES.map((variable) => Deno.env.get(variable))];
    const buildInputs = [javaBuild, options, describeJars(classPath)];
    return new AotCache({ category: "aot", name, buildInputs }, classPath);
  }

  get state(): "built" | "failed" | "missing" {
    if (existsSync(join(this.directory, CACHE_FILE))) return "built";
    return existsSync(join(this.directory, FAILURE_FILE)) ? "failed" : "missing";
  }

  /** Why the last build failed, in the state `failed`. */
  readFailure(): string {
    return Deno.readTextFileSync(join(this.directory, FAILURE_FILE));
  }

  /** The JVM either uses the cache, or exits at once with output that `isRejection` matches. */
  addToCommand(command: string[]): string[] {
    return addJvmOptions(command, getUseOptions(join(this.directory, CACHE_FILE)));
  }

  static isRejection(jvmOutput: string): boolean {
    return /\[error *\]\[aot\][^]*^Error occurred during initialization of VM/m.test(jvmOutput);
  }

  /** Makes the state `missing`. A JVM that has mapped the file keeps it. */
  discard(): void {
    try {
      rmSync(this.directory, { recursive: true, force: true });
    } catch {
      // The cache directory is read-only. Each start then falls back to no cache.
    }
  }

  /** Replaces the entry. It stores a failure too, so that not every run repeats the attempt. */
  async build(train: Trainer, context: FetchContext): Promise<void> {
    this.discard();
    await ensureCachedDirectory(this.entry, context, async (workDirectory) => {
      const outputDirectory = join(workDirectory, "output");
      await Deno.mkdir(outputDirectory);
      try {
        const file = await this.#createFile(train, workDirectory, context.signal);
        await Deno.rename(file, join(outputDirectory, CACHE_FILE));
      } catch (error) {
        context.signal.throwIfAborted();
        await Deno.writeTextFile(join(outputDirectory, FAILURE_FILE), getErrorMessage(error));
      }
      return outputDirectory;
    });
  }

  async #createFile(train: Trainer, workDirectory: string, signal: AbortSignal): Promise<string> {
    const file = join(workDirectory, CACHE_FILE);
    const options = [...NO_PROFILES, `-XX:AOTConfiguration=${join(workDirectory, "aotconfig")}`];
    await train([...options, "-XX:AOTMode=record"]);
    const runJvm = async (jvmOptions: string[]) => {
      signal.throwIfAborted();
      const logFile = join(workDirectory, "jvm.log");
      const classPath = this.classPath.join(":");
      const command = ["java", "-Xmx1g", "-XX:-UsePerfData", "-cp", classPath, ...jvmOptions];
      const jvm = new SupervisedProcess(command, logFile);
      const { success, description } = await waitForExit(jvm, JVM_TIMEOUT_MS, signal);
      if (!success) {
        throw new Error([`java ended (${description}):`, ...readLogTail(logFile)].join("\n"));
      }
    };
    await runJvm([...options, "-XX:AOTMode=create", `-XX:AOTCache=${file}`]);
    await runJvm([...getUseOptions(file), "-version"]);
    return file;
  }
}
