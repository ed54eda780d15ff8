/** The tables, columns and edges that a diff's findings are about. */

import { type Project, splitName } from "../data/project";
import type { Finding } from "../data/types";
import { shownName } from "../lineage/columns";
import { shortType } from "../lineage/tableScene";
import { go } from "../route";
import type { Card, Change, Line, Row, Scene } from "../scene/scene";

const MOST_CARDS = 60;

export const tableOf = (finding: Finding): string | undefined => finding.target ?? finding.table;
export const columnOf = (finding: Finding): string | undefined => finding.target_column ?? finding.column;

export function changeOf({ kind }: Finding): Change {
  return kind.startsWith("added") ? "added" : kind.startsWith("removed") ? "removed" : "changed";
}

/** The findings that come first are drawn, until the cards run out. */
export function changesScene(
  project: Project,
  findings: Finding[],
  chosen?: { table: string; column?: string | null },
): Scene & { isPart: boolean } {
  const [cards, lines] = [new Map<string, Card>(), [] as Line[]];
  const show = (table: string, column?: string) => () => go({ view: "changes", subjects: [{ table, column }] });
  const card = (id: string): Card => {
    const [[qualifier, title], table] = [splitName(id), project.named(id)];
    const subtitle = [qualifier, table?.kind ?? "removed"].filter(Boolean).join(" · ");
    const light = chosen?.table === id && chosen.column == null ? "chosen" : undefined;
    const made: Card = {
      id,
      title,
      subtitle,
      kind: table?.kind ?? "transform",
      rows: [],
      light,
      change: table ? undefined : "removed",
      choose: show(id),
    };
    return cards.get(id) ?? cards.set(id, made).get(id) ?? made;
  };
  const row = (table: string, id: string): Row => {
    const [{ rows }, place] = [card(table), project.find({ table, column: id })];
    const detail = place && shortType(project.details(place.table).columns[place.port - 1]?.[1] ?? null);
    const light = chosen?.table === table && chosen.column === id ? "chosen" : undefined;
    const own = rows.find((known) => known.id === id) ?? {
      id,
      name: shownName(id),
      detail,
      light,
      choose: show(table, id),
    };
    if (!rows.includes(own)) rows.push(own);
    return own;
  };
  let isPart = false;
  for (const finding of findings) {
    const [table, column, change] = [tableOf(finding), columnOf(finding), changeOf(finding)];
    if (table === undefined) continue;
    if (cards.size >= MOST_CARDS && ![table, finding.source ?? table].every((id) => cards.has(id))) {
      isPart = true;
    } else if (column === undefined) {
      card(table).change ??= change;
    } else if (finding.source === undefined || finding.source_column === undefined) {
      const own = row(table, column);
      own.change = change === "changed" ? (own.change ?? change) : change;
    } else {
      row(finding.source, finding.source_column);
      row(table, column).change ??= "changed";
      const [from, to] = [
        { card: finding.source, row: finding.source_column },
        { card: table, row: column },
      ];
      lines.push({
        from,
        to,
        kind: "copied",
        change,
        title: `${finding.words} ${from.card}.${from.row} → ${table}.${column}`,
      });
    }
  }
  const linked = new Set(lines.map(({ from, to }) => JSON.stringify([from.card, to.card])));
  for (const own of cards.values()) {
    const table = project.named(own.id);
    const port = ({ id }: Row): number => project.find({ table: own.id, column: id })?.port ?? Number.MAX_SAFE_INTEGER;
    own.rows.sort((a, b) => port(a) - port(b));
    const isAllNew =
      own.rows.length > 0 &&
      own.rows.length === table?.columnCount &&
      own.rows.every(({ change }) => change === "added");
    if (isAllNew) own.change = "added";
    for (const { id } of table?.parents.map((index) => project.table(index)) ?? []) {
      if (!cards.has(id) || linked.has(JSON.stringify([id, own.id]))) continue;
      lines.push({ from: { card: id }, to: { card: own.id }, kind: "table", title: `${id} → ${own.id}: is read` });
    }
  }
  return { cards: [...cards.values()], lines, isPart };
}
