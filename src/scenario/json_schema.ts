import { z } from "zod";
import { registries } from "../registries/mod.ts";
import { createScenarioSchema } from "./schema.ts";

/** The JSON Schema that editors use to complete and validate scenario files. */
export function createJsonSchema(): object {
  return z.toJSONSchema(z.union(registries.map((registry) => createScenarioSchema(registry))), {
    io: "input",
    target: "draft-7",
    reused: "ref",
    // Editors compile patterns without the Unicode flag, and would reject every name.
    override: ({ jsonSchema }) => {
      if (jsonSchema.pattern?.includes("\\p{")) delete jsonSchema.pattern;
    },
  });
}
