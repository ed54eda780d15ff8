import type { TableDetails } from "../data/types";
import type { Mark } from "../scene/scene";

/** A key that is declared, or that a dbt test checks. */
export function markOf({ keys, tests }: TableDetails, column: string): Mark | undefined {
  const declared = (kind: string): boolean => keys.some((key) => key.kind === kind && key.columns.includes(column));
  const tested = (kind: string): boolean =>
    tests.some((test) => test.kind === kind && test.columns?.length === 1 && test.columns[0] === column);
  if (declared("primary")) return "primary";
  if (declared("foreign") || tested("relationships")) return "foreign";
  return declared("unique") || tested("unique") ? "unique" : undefined;
}

const MARKERS = new Map([
  ["*", "* other columns"],
  ["__deletion__", "deleted rows"],
]);

export const shownName = (column: string): string => MARKERS.get(column) ?? column;
