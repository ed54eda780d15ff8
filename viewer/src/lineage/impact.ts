/** Gathers what the engine has listed at each stop of a walk downstream, as `colline impact` does. */

import { type Place, type Project, type Table, at } from "../data/project";
import type { Break, Exposure, Test } from "../data/types";
import { keyOf, portsOf, walk } from "./walk";

export interface Impact {
  breaks: Break[];
  /** The statements that need no change, and fail until a view that they read is mended. */
  alsoFail: Break[];
  /** The statements that read a touched table, and whose code could not be read. */
  mayUse: Break[];
  values: Place[];
  rows: Table[];
  tests: Test[];
  exposures: Exposure[];
  /** All that the walk came to. */
  tables: Table[];
}

/** Follows the lists of what fails with each view, from the views among the breaks. */
function failingWithViews(project: Project, breaks: Break[]): Break[] {
  const statementOf = ({ output, job }: Break): string => JSON.stringify([output, job]);
  const failing = new Map<string, Break>();
  // The loop also comes to the views that it adds.
  const views = new Set(breaks.flatMap(({ view }) => view ?? []));
  for (const view of views) {
    for (const found of project.details(project.table(view)).failingWithIt ?? []) {
      const known = failing.get(statementOf(found)) ?? found;
      const earlier = (found.line ?? 0) < (known.line ?? 0) ? found : known;
      failing.set(statementOf(found), { ...earlier, uses: [...new Set([...known.uses, ...found.uses])].sort() });
      if (found.view !== undefined) views.add(found.view);
    }
  }
  for (const found of breaks) failing.delete(statementOf(found));
  return [...failing.values()].sort((a, b) => a.output.localeCompare(b.output) || (a.line ?? 0) - (b.line ?? 0));
}

export function impactOf(project: Project, subject: Place): Impact {
  const starts = portsOf(subject);
  const isOwn = (place: Place): boolean => place.table === subject.table && [0, place.port].includes(subject.port);
  const reached = walk(project, starts, "down").filter((stop) => stop.port > 0 && !isOwn(stop));
  const values = [...new Map<string, Place>(reached.map((stop) => [keyOf(stop), stop])).values()];
  const all = walk(project, starts, "down", true);
  const rows = [...new Set(all.filter((stop) => stop.port === 0 && !isOwn(stop)).map((stop) => stop.table))];
  const breaks = at(project.details(subject.table).breaks, subject.port);
  const alsoFail = failingWithViews(project, breaks);
  const broken = [...breaks, ...alsoFail].flatMap(({ table }) => (table === undefined ? [] : project.table(table)));
  const touched = [...new Set([subject.table, ...values.map(({ table }) => table), ...rows, ...broken])];
  const unread = touched.flatMap((table) => project.details(table).unreadReaders ?? []);
  const tests = [
    ...touched.flatMap((table) => project.details(table).tests),
    ...(subject.port === 0 ? [subject.table, ...rows] : rows).flatMap((table) => project.details(table).columnTests),
    ...[subject, ...values].flatMap((place) => project.column(place)?.tests ?? []),
  ];
  const mayUse = [...new Map(unread.map((found) => [found.job, found])).values()];
  // A field that breaks fails alone. Any other fault, or code that was not read, can take a whole view with it.
  const failing = [...breaks.filter(({ uses }) => uses.some((use) => use !== "value")), ...alsoFail, ...mayUse];
  const wholly = subject.port === 0 ? [subject.table, ...rows] : rows;
  const lost = new Set([...wholly.map(({ id }) => id), ...failing.map(({ output }) => output)]);
  const changed = new Set([subject, ...values].map((it) => JSON.stringify([it.table.id, project.columnName(it)])));
  const isReached = ({ tables, columns }: Exposure): boolean =>
    touched.some(({ id }) => tables.includes(id) && columns.every(([table]) => table !== id)) ||
    columns.some(([id, names]) => lost.has(id) || names.some((name) => changed.has(JSON.stringify([id, name]))));
  return {
    breaks,
    alsoFail,
    mayUse,
    values,
    rows,
    tests: [...new Map(tests.map((test) => [test.id, test])).values()].sort((a, b) => a.id - b.id),
    exposures: project.header.exposures.filter(isReached),
    tables: [...new Set(all.map((stop) => stop.table))],
  };
}
