import type { End, Line, Scene } from "../scene/scene";

const ARROWS: Record<Line["kind"], string> = {
  copied: "-->",
  derived: "--o",
  aggregated: "==>",
  rows: "-.->",
  table: "-->",
};

/** A label is read as Markdown and as HTML, so whatever is not plainly a part of a name is written by its number. */
function label(text: string): string {
  const escaped = text.replace(/(?<=\p{L})[_. -](?=[\p{L}\p{N}])|([^\p{L}\p{N}])/gu, (letter, other?: string) =>
    other === undefined ? letter : /\p{Cc}/u.test(letter) ? " " : `#${letter.codePointAt(0)};`,
  );
  return `["${escaped || " "}"]`;
}

/** A flowchart in which a card with rows is a subgraph. */
export function mermaidOf({ cards, lines }: Scene): string {
  const [ids, out] = [new Map<string, string>(), ["flowchart LR"]];
  const key = ({ card, row }: End): string => JSON.stringify([card, row]);
  cards.forEach((card, index) => {
    ids.set(key({ card: card.id }), `t${index}`);
    out.push(`  ${card.rows.length > 0 ? "subgraph " : ""}t${index}${label(card.title)}`);
    card.rows.forEach((row, position) => {
      ids.set(key({ card: card.id, row: row.id }), `t${index}c${position}`);
      out.push(`    t${index}c${position}${label(row.name)}`);
    });
    if (card.rows.length > 0) out.push("  end");
  });
  for (const { from, to, kind } of lines) {
    // Mermaid cannot draw a link from a node to the subgraph that holds it.
    const target = from.card === to.card && to.row === undefined ? from : to;
    out.push(`  ${ids.get(key(from))} ${ARROWS[kind]} ${ids.get(key(target))}`);
  }
  return `${out.join("\n")}\n`;
}
