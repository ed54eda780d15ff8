import { type Project, linkCount } from "../data/project";
import type { Route } from "../route";

export interface Match {
  name: string;
  /** Where it is: its table, its schema or its entity. */
  within: string;
  kind: "table" | "column" | "entity" | "measure";
  route: Route;
}

interface Entry extends Match {
  foldedName: string;
  foldedPath: string;
  /** What is more linked comes first, all else being equal. */
  weight: number;
}

const MOST = 50;
const indexes = new WeakMap<Project, Entry[]>();

const folded = (text: string): string => text.normalize("NFC").toLowerCase().replaceAll('"', "");

function indexOf(project: Project): Entry[] {
  const entry = (match: Match, weight: number): Entry => ({
    ...match,
    weight,
    foldedName: folded(match.name),
    foldedPath: folded(`${match.within}.${match.name}`),
  });
  const ofTables = project.drawn.flatMap((table) => {
    const weight = linkCount(table);
    const route = (column?: string): Route => ({ view: "lineage", subjects: [{ table: table.id, column }] });
    return [
      entry({ name: table.name, within: table.qualifier, kind: "table", route: route() }, 1000 + weight),
      ...project
        .details(table)
        .columns.map(([name]) => entry({ name, within: table.id, kind: "column", route: route(name) }, weight)),
    ];
  });
  const { entities = [], measures = [] } = project.ontology ?? {};
  return [
    ...ofTables,
    ...entities.map(({ name }) =>
      entry({ name, within: "", kind: "entity", route: { view: "ontology", entity: name } }, -1),
    ),
    ...measures.map(({ name, entity = "" }) =>
      entry({ name, within: entity, kind: "measure", route: { view: "ontology", measure: name } }, -1),
    ),
  ];
}

/** Every word must be in the path. The last counts most, and best if it is the whole name. */
export function matches(project: Project, query: string): Match[] {
  const words = folded(query)
    .split(/[\s.]+/)
    .filter(Boolean);
  const last = words.at(-1);
  if (last === undefined) return [];
  const index = indexes.get(project) ?? indexOf(project);
  indexes.set(project, index);
  const [path, joined] = [`.${words.join(".")}`, words.join("_")];
  const rank = ({ foldedName: name, foldedPath: own }: Entry): number => {
    const tests = [
      `.${own}`.endsWith(path),
      name === joined,
      name === last,
      name.startsWith(joined),
      name.startsWith(last),
      name.includes(last),
      true,
    ];
    return tests.indexOf(true);
  };
  return index
    .filter(({ foldedPath }) => words.every((word) => foldedPath.includes(word)))
    .map((entry) => ({ entry, rank: rank(entry) }))
    .sort((a, b) => a.rank - b.rank || b.entry.weight - a.entry.weight)
    .slice(0, MOST)
    .map(({ entry }) => entry);
}
