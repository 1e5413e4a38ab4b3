import { join } from "node:path";
import type { JarSet } from "../process/maven.ts";
import type { NpmPackage } from "../process/npm.ts";
import type { Adapter } from "./registry_driver.ts";

const ADAPTERS_DIRECTORY = join(import.meta.dirname!, "../../adapters");
const JVM = { heap: 1024 ** 3, jit: "quick" } as const;

/** The dependency of `Protocol.java`. */
const JSON_ARTIFACT = "com.fasterxml.jackson.core:jackson-databind:2.23.1";

// The toolchain modules are imported late, since planning loads this module.

/** Runs `script` of `adapters/` on Node, with `library` installed. */
export function createNodeAdapter(script: string, library: NpmPackage): Adapter["prepare"] {
  return async (context) => {
    const { resolveModules } = await import("../process/npm.ts");
    const env = { NODE_PATH: await resolveModules(library, context) };
    return { command: ["node", join(ADAPTERS_DIRECTORY, script)], env };
  };
}

/** Runs `mainClass` of `adapters/` in its own JVM. */
export function createJavaAdapter(
  mainClass: string,
  jars: Pick<JarSet, "name" | "artifacts">,
): Adapter["prepare"] {
  return async (context) => {
    const { buildJavaCommand, compileJavaSources, SIMPLE_LOGGER } = await import(
      "../process/java.ts"
    );
    const java = await buildJavaCommand(JVM, context.directory, {
      // Libraries keep their caches there.
      "user.home": context.directory,
      ...SIMPLE_LOGGER.properties,
    });
    const sources = Object.fromEntries(
      ["Protocol.java", `${mainClass}.java`]
        .map((file) => [file, Deno.readTextFileSync(join(ADAPTERS_DIRECTORY, file))]),
    );
    const artifacts = [...jars.artifacts, JSON_ARTIFACT, ...SIMPLE_LOGGER.artifacts];
    const jarSet = { name: jars.name, artifacts, exclusions: ["ch.qos.logback:*", "org.slf4j:*"] };
    const classPath = await compileJavaSources(jarSet, sources, context);
    return { command: [...java, "-cp", classPath, mainClass] };
  };
}
