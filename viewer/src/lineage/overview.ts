/** A large project as a few groups of tables, and the main flows between them. */

import { type Project, type Table, linkCount } from "../data/project";
import { go } from "../route";
import { type Card, type Line, type Scene, counted } from "../scene/scene";

export type Groups = Map<string, Table[]>;

const BEST_COUNT = 12;
const MOST_GROUPS = 36;

/** How many builds lie between each table and its furthest source. The tables of a cycle get what is known of them. */
function layersOf(project: Project): number[] {
  const layers = project.tables.map(() => 0);
  const waiting = project.tables.map((table) => table.parents.filter((parent) => parent !== table.index).length);
  const ready = project.tables.filter((table) => waiting[table.index] === 0);
  for (const table of ready) {
    for (const child of table.children) {
      layers[child] = Math.max(layers[child] ?? 0, (layers[table.index] ?? 0) + 1);
      waiting[child] = (waiting[child] ?? 0) - 1;
      if (waiting[child] === 0) ready.push(project.table(child));
    }
  }
  return layers;
}

/** By folder or by schema, whichever parts the project best, and otherwise by distance from the sources. */
export function groupsOf(project: Project): Groups {
  const by = (name: (table: Table) => string): Groups => {
    const groups: Groups = new Map();
    for (const table of project.drawn) {
      const [key, known] = [name(table), groups.get(name(table))];
      if (known) known.push(table);
      else groups.set(key, [table]);
    }
    return groups;
  };
  const schema = (table: Table): string => table.schema || (table.kind === "source" ? "sources" : "other tables");
  const folder = (depth: number) => (table: Table) => {
    const [writer] = table.kind === "source" ? [] : table.writers;
    const folders = writer === undefined ? undefined : project.job(writer).file?.split("/").slice(0, -1);
    return (
      folders
        ?.filter((own) => own !== ".." && own !== "models")
        .slice(0, depth)
        .join("/") || (table.kind === "source" ? "sources" : schema(table))
    );
  };
  const layers = layersOf(project);
  const width = Math.ceil(layers.reduce((a, b) => Math.max(a, b), 1) / 6);
  const stage = (table: Table, last = width * Math.ceil((layers[table.index] ?? 0) / width)): string =>
    last === 0 ? "sources" : width === 1 ? `step ${last}` : `steps ${last - width + 1} to ${last}`;
  const misfit = (groups: Groups): number => {
    const largest = [...groups.values()].reduce((most, own) => Math.max(most, own.length), 0);
    return Math.abs(Math.log(groups.size / BEST_COUNT)) + (2 * largest) / project.tables.length;
  };
  const candidates = [folder(1), folder(2), schema, folder(3)]
    .map(by)
    .filter(({ size }) => size > 2 && size <= MOST_GROUPS);
  const groups = candidates.sort((a, b) => misfit(a) - misfit(b))[0] ?? by(stage);
  groups.forEach((tables) => tables.sort((a, b) => linkCount(b) - linkCount(a)));
  return groups;
}

/** The heaviest flows first, less any that would close a cycle or that a longer way already shows. */
function mainFlows(project: Project, groups: Groups): [from: string, to: string, count: number][] {
  const groupOf = new Map([...groups].flatMap(([name, tables]) => tables.map((table) => [table.index, name] as const)));
  const all = [...groups].flatMap(([to, tables]) => {
    const counts = new Map<string, number>();
    for (const from of tables.flatMap((table) => table.parents).map((parent) => groupOf.get(parent) ?? to)) {
      if (from !== to) counts.set(from, (counts.get(from) ?? 0) + 1);
    }
    return [...counts].map(([from, count]): [string, string, number] => [from, to, count]);
  });
  const leads = (flows: typeof all, from: string, to: string): boolean => {
    const reached = new Set([from]);
    for (const own of reached) flows.forEach(([source, target]) => source === own && reached.add(target));
    return reached.has(to);
  };
  const kept: typeof all = [];
  for (const flow of all.sort((a, b) => b[2] - a[2])) if (!leads(kept, flow[1], flow[0])) kept.push(flow);
  return kept.filter(
    (flow) =>
      !leads(
        kept.filter((other) => other !== flow),
        flow[0],
        flow[1],
      ),
  );
}

export function overviewScene(project: Project, groups: Groups): Scene {
  const cards = [...groups].map(([name, tables]): Card => ({
    id: name,
    // A folder's parent goes below it, as a table's schema does, which keeps the cards narrow.
    title: name.slice(name.lastIndexOf("/") + 1),
    subtitle: [name.slice(0, Math.max(0, name.lastIndexOf("/"))), counted(tables.length, "table")]
      .filter(Boolean)
      .join(" · "),
    kind: tables.every((table) => table.kind === "source")
      ? "source"
      : tables.every((table) => table.kind === "target")
        ? "target"
        : "group",
    rows: [],
    choose: () => go({ view: "lineage", group: name }),
  }));
  const lines = mainFlows(project, groups).map(([from, to, count]): Line => ({
    kind: "table",
    from: { card: from },
    to: { card: to },
    title: `${from} → ${to}: ${counted(count, "read")}`,
  }));
  return { cards, lines, canTurn: true };
}
