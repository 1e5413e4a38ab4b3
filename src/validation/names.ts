import { z } from "zod";

function createNameSchema(pattern: RegExp, characters: string) {
  const rule = `must be ${characters}, and start with a letter or digit`;
  return z.string().regex(pattern, {
    error: ({ input }) => `${rule}, but is ${JSON.stringify(input)}. Rename it.`,
  });
}

/** The name of a group, step or variant. It has no dot, because it is part of dotted paths. */
export const name = createNameSchema(
  /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_-]{0,62}$/u,
  'up to 63 letters, digits, "-" or "_"',
);

// Registries reject characters outside the Basic Multilingual Plane.
export const serviceName = createNameSchema(
  /^(?!.*[\u{10000}-\u{10ffff}])[\p{L}\p{N}][\p{L}\p{M}\p{N}_.:-]{0,199}$/u,
  'up to 200 letters, digits, "-", "_", "." or ":"',
);

export function createOneOrMoreSchema<Item extends z.ZodType>(item: Item) {
  return z.union([item, z.array(item).min(1)]);
}

/** Adds a problem at `key` from inside a `superRefine`. */
export function addProblem(context: z.RefinementCtx, key: string | string[], message: string) {
  context.addIssue({ code: "custom", path: [key].flat(), message });
}
