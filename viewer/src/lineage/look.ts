/** Reads the number that says what kind of edge a hop is. */

import { at } from "../data/project";
import type { LineLook } from "../scene/scene";

const KINDS = ["copied", "derived", "aggregated", "rows", "table"] as const;
const CERTAINTIES = ["exact", "inferred", "ambiguous"] as const;
const CLAUSES = ["filters", "joins", "groups", "sorts"];

export const carriesValues = (look: number): boolean => (look & 7) < 3;
export const isRowEdge = (look: number): boolean => (look & 7) === 3;

export function lookOf(look: number): LineLook & { words: string } {
  const [kind, certainty] = [at(KINDS, look & 7), at(CERTAINTIES, (look >> 3) & 3)];
  const [isVerified, isObserved] = [(look & 32) > 0, (look & 64) > 0];
  const clauses = CLAUSES.filter((_, bit) => look & (128 << bit)).join(" and ");
  const words = [
    kind === "rows" ? `${clauses || "chooses"} rows` : kind,
    certainty !== "exact" && certainty,
    isVerified && "verified",
    isObserved && "reported by a run",
  ];
  return { kind, certainty, isVerified, words: words.filter(Boolean).join(", ") };
}
