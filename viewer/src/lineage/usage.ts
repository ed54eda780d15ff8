import type { Usage } from "../data/types";
import { counted } from "../scene/scene";

/** How many logged queries there are, and the day of the last. A graph with no query history says nothing. */
export function usageInWords(usage: Usage | undefined, noun: string): string | undefined {
  if (usage === undefined) return undefined;
  const count = usage.count === 0 ? `no ${noun}s` : counted(usage.count, noun);
  return usage.last === undefined ? count : `${count}, last on ${usage.last.slice(0, "2031-01-31".length)}`;
}
