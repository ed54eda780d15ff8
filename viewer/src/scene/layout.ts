/** Places cards in ranks from left to right, and finds a lane past the cards for each pair that skips a rank. */

import dagre from "@dagrejs/dagre";
import { sizeOf } from "./measure";
import type { Scene } from "./scene";

export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

/** A level stretch across one rank. */
export interface Lane {
  left: number;
  right: number;
  y: number;
}

export interface Layout {
  boxes: Map<string, Box>;
  /** By `pairKey`, from the source to the target. */
  lanes: Map<string, Lane[]>;
  /** It runs from top to bottom, and its lanes have x and y exchanged. */
  isTurned?: boolean;
}

/** All that a layout depends on. */
export interface Outline {
  cards: [id: string, width: number, height: number][];
  pairs: [from: string, to: string, lines: number][];
  canTurn?: boolean;
}

const GAP = 20;
const WINDOW_SHAPE = 1.4;
const RANK_GAP = 60;

export const pairKey = (from: string, to: string): string => JSON.stringify([from, to]);

export function outlineOf({ cards, lines, canTurn }: Scene): Outline {
  const pairs = new Map<string, Outline["pairs"][number]>();
  for (const { from, to } of lines.filter((line) => line.from.card !== line.to.card)) {
    const key = pairKey(from.card, to.card);
    pairs.set(key, [from.card, to.card, (pairs.get(key)?.[2] ?? 0) + 1]);
  }
  return {
    canTurn,
    cards: cards.map((card) => ({ id: card.id, ...sizeOf(card) })).map(({ id, width, height }) => [id, width, height]),
    pairs: [...pairs].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, pair]) => pair),
  };
}

export function boundsOf(boxes: Box[]): Box {
  if (boxes.length === 0) return { x: 0, y: 0, width: 0, height: 0 };
  const least = (of: (box: Box) => number): number => boxes.reduce((most, box) => Math.min(most, of(box)), Infinity);
  const [x, y] = [least((box) => box.x), least((box) => box.y)];
  return { x, y, width: -least((box) => -box.x - box.width) - x, height: -least((box) => -box.y - box.height) - y };
}

export const turned = ({ x, y, width, height }: Box): Box => ({ x: y, y: x, width: height, height: width });

function bestFitting({ cards, pairs, canTurn }: Outline): Layout {
  const across = ranked({ cards, pairs });
  if (!canTurn) return across;
  const { boxes, lanes } = ranked({ cards: cards.map(([id, width, height]) => [id, height, width]), pairs }, true);
  const down = { boxes: new Map([...boxes].map(([id, box]) => [id, turned(box)])), lanes, isTurned: true };
  const span = (layout: Layout, { width, height } = boundsOf([...layout.boxes.values()])): number =>
    Math.max(width, WINDOW_SHAPE * height);
  return span(down) < span(across) ? down : across;
}

export function layOut({ cards, pairs, canTurn }: Outline): Layout {
  const linked = new Set(pairs.flatMap(([from, to]) => [from, to]));
  const layout = bestFitting({ cards: cards.filter(([id]) => linked.has(id)), pairs, canTurn });
  addInGrid(
    cards.filter(([id]) => !linked.has(id)),
    layout,
  );
  return layout;
}

function ranked({ cards, pairs }: Outline, isTurned = false): Layout {
  const graph = new dagre.graphlib.Graph();
  // A card's id is a user's text, and dagre keeps nodes in plain objects.
  const names = new Map(cards.map(([id], index) => [id, `n${index}`]));
  const name = (id: string): string => names.get(id) ?? "";
  const ranksep =
    (isTurned ? 0.7 : 1) *
    (RANK_GAP +
      Math.min(
        isTurned ? 30 : 130,
        pairs.reduce((sum, [, , lines]) => sum + 1.5 + lines / 2, 0),
      ));
  graph.setGraph({
    rankdir: "LR",
    nodesep: GAP,
    edgesep: 18,
    ranksep,
    ranker: pairs.length > 400 ? "tight-tree" : "network-simplex",
  });
  for (const [id, width, height] of cards) graph.setNode(name(id), { width, height });
  for (const [from, to, lines] of pairs) graph.setEdge(name(from), name(to), { weight: Math.min(lines, 4) });
  if (cards.length > 0) dagre.layout(graph);

  const centres = cards.map(([id]) => ({ id, ...(graph.node(name(id)) as Box) }));
  // The cards of a rank have one width, so that the space between ranks is free for curves.
  const widths = new Map<number, number>();
  for (const { x, width } of centres) widths.set(Math.round(x), Math.max(width, widths.get(Math.round(x)) ?? 0));
  const boxOf = ({ x, y, height }: Box, width = widths.get(Math.round(x)) ?? 0): Box => ({
    x: Math.round(x - width / 2),
    y: Math.round(y - height / 2),
    width,
    height,
  });
  const lanesOf = (from: string, to: string): Lane[] =>
    (graph.edge(name(from), name(to)) as { points: { x: number; y: number }[] }).points
      .slice(1, -1)
      .flatMap(({ x, y }) => {
        const width = widths.get(Math.round(x));
        return width === undefined ? [] : { left: x - width / 2, right: x + width / 2, y };
      });
  return {
    boxes: new Map(centres.map((centre) => [centre.id, boxOf(centre)])),
    lanes: new Map(pairs.map(([from, to]) => [pairKey(from, to), lanesOf(from, to)])),
  };
}

/** Cards with no line go below the others, each in the column that is shortest. */
function addInGrid(cards: Outline["cards"], { boxes, lanes, isTurned }: Layout): void {
  const above = boundsOf([
    ...boxes.values(),
    ...[...(isTurned ? [] : lanes.values())].flat().map(({ left, y }) => ({ x: left, y, width: 0, height: 0 })),
  ]);
  const width = cards.reduce((most, [, own]) => Math.max(most, own), 0);
  const area = cards.reduce((sum, [, , height]) => sum + (width + GAP) * (height + GAP), 0);
  const count = Math.max(1, Math.round(Math.max(above.width, Math.sqrt(WINDOW_SHAPE * area)) / (width + GAP)));
  const bottoms: number[] = Array<number>(count).fill(boxes.size > 0 ? above.y + above.height + 2 * GAP : 0);
  for (const [id, , height] of cards) {
    const y = Math.min(...bottoms);
    const column = bottoms.indexOf(y);
    boxes.set(id, { x: above.x + column * (width + GAP), y, width, height });
    bottoms[column] = y + height + GAP;
  }
}
