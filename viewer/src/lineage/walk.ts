/** Follows the hops that the engine has listed. It knows nothing of versions, stars or files. */

import { type Place, type Project, type Table, at } from "../data/project";
import { carriesValues } from "./look";

export type Direction = "up" | "down";

export interface Stop extends Place {
  stop: number;
  depth: number;
}

export interface Hop {
  to: Stop;
  look: number;
}

export const keyOf = ({ table, port }: Place): string => `${table.index}:${port}`;

export const startOf = (place: Place): Stop => ({ ...place, stop: place.port, depth: 0 });

export function hops(project: Project, from: Stop, direction: Direction): Hop[] {
  const [numbers, found] = [at(project.details(from.table)[direction], from.stop), [] as Hop[]];
  for (let index = 1; index < numbers.length; index += 3) {
    const [table, stop] = [project.table(at(numbers, index)), at(numbers, index + 1)];
    const port = at(at(project.details(table)[direction], stop), 0);
    found.push({ to: { table, port, stop, depth: from.depth + 1 }, look: at(numbers, index + 2) });
  }
  return found;
}

/** The starts and all that they reach, nearest first. With `viaRows`, row edges are followed too. */
export function walk(project: Project, starts: Place[], direction: Direction, viaRows = false): Stop[] {
  const reached = new Map(starts.map((start) => [keyOf(start), startOf(start)]));
  for (const from of reached.values()) {
    for (const { to, look } of hops(project, from, direction)) {
      const key = `${to.table.index}:${to.stop}`;
      if ((viaRows || carriesValues(look, direction === "up" ? from : undefined)) && !reached.has(key))
        reached.set(key, to);
    }
  }
  return [...reached.values()];
}

/** How many tables away each is from the nearest start, nearest first. */
export function walkTables(project: Project, starts: Table[], direction: Direction): Map<Table, number> {
  const depths = new Map(starts.map((table) => [table, 0]));
  for (const [table, depth] of depths) {
    for (const next of (direction === "up" ? table.parents : table.children).map((index) => project.table(index))) {
      if (!depths.has(next)) depths.set(next, depth + 1);
    }
  }
  return depths;
}

/** A column, or a table's rows and all its columns. */
export function portsOf({ table, port }: Place): Place[] {
  return port > 0
    ? [{ table, port }]
    : Array.from({ length: table.columnCount + 1 }, (_, own) => ({ table, port: own }));
}
