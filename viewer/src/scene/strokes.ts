/** Each line's curve, from where its cards are now. */

import { type Box, type Lane, type Layout, pairKey, turned } from "./layout";
import { middleOf } from "./measure";
import type { End, Line, Scene } from "./scene";

export interface Point {
  x: number;
  y: number;
}

export interface Stroke {
  line: Line;
  path: string;
  start: Point;
  /** Where its mark goes. */
  middle: Point;
  end: Point;
  /** It arrives from the right. */
  isBackward: boolean;
  /** It is drawn with x and y exchanged. */
  isTurned?: boolean;
}

/** How wide the lines of one pair may spread in a lane. */
const LANE_WIDTH = 12;

const round = (number: number): number => Math.round(10 * number) / 10;

function curve(from: Point, to: Point): string {
  const middle = round((from.x + to.x) / 2);
  return `C${middle},${round(from.y)} ${middle},${round(to.y)} ${round(to.x)},${round(to.y)}`;
}

function loop(line: Line, box: Box, fromY: number, toY: number): Stroke {
  const [x, apart] = [box.x + box.width, fromY === toY ? 7 : 0];
  const reach = 26 + Math.min(24, Math.abs(fromY - toY) / 5);
  return {
    line,
    path: `M${x},${fromY - apart}C${x + reach},${fromY - 2 * apart} ${x + reach},${toY + 2 * apart} ${x},${toY + apart}`,
    start: { x, y: fromY },
    middle: { x: x + 0.75 * reach, y: (fromY + toY) / 2 },
    end: { x, y: toY + apart },
    isBackward: true,
  };
}

function across(
  line: Line,
  [source, target]: [Box, Box],
  [fromY, toY]: [number, number],
  lanes: Lane[],
  shift: number,
): Stroke {
  const isBackward = target.x + target.width < source.x;
  const start = { x: isBackward ? source.x : source.x + source.width, y: fromY };
  const end = { x: isBackward ? target.x + target.width : target.x, y: toY };
  let [path, last] = [`M${start.x},${round(start.y)}`, start];
  for (const { left, right, y } of lanes) {
    const [near, far] = isBackward ? [right, left] : [left, right];
    path += `${curve(last, { x: near, y: y + shift })}H${round(far)}`;
    last = { x: far, y: y + shift };
  }
  const middle = { x: (last.x + end.x) / 2, y: (last.y + end.y) / 2 };
  return { line, path: path + curve(last, end), start, middle, end, isBackward };
}

/** By `pairKey`. `boxes` differ from the layout's where a card has been dragged. */
export function strokesOf(scene: Scene, layout: Layout, boxes: Map<string, Box>): Map<string, Stroke[]> {
  const rows = new Map(scene.cards.map((card) => [card.id, new Map(card.rows.map((row, index) => [row.id, index]))]));
  const offset = ({ card, row }: End): number => middleOf(rows.get(card)?.get(row ?? "") ?? -1);
  const byPair = new Map<string, Line[]>();
  for (const line of scene.lines) {
    const key = pairKey(line.from.card, line.to.card);
    byPair.set(key, byPair.get(key) ?? []);
    byPair.get(key)?.push(line);
  }
  const ofPair = (key: string, lines: Line[]): Stroke[] => {
    lines.sort((a, b) => offset(a.from) + offset(a.to) - offset(b.from) - offset(b.to));
    return lines.flatMap((line, index) => {
      const [source, target] = [boxes.get(line.from.card), boxes.get(line.to.card)];
      if (!source || !target) return [];
      const heights: [number, number] = [source.y + offset(line.from), target.y + offset(line.to)];
      if (source === target) return loop(line, source, ...heights);
      const isInPlace = source === layout.boxes.get(line.from.card) && target === layout.boxes.get(line.to.card);
      const shift = (index - (lines.length - 1) / 2) * Math.min(4, LANE_WIDTH / lines.length);
      const lanes = (isInPlace && layout.lanes.get(key)) || [];
      if (!layout.isTurned) return across(line, [source, target], heights, lanes, shift);
      const middles: [number, number] = [source.x + source.width / 2, target.x + target.width / 2];
      return { ...across(line, [turned(source), turned(target)], middles, lanes, shift), isTurned: true };
    });
  };
  return new Map([...byPair].map(([key, lines]) => [key, ofPair(key, lines)]));
}

/** The shape at a line's end tells its kind where colour cannot. Each points right, with its tip at the origin. */
export const TIPS: Record<Line["kind"], string> = {
  copied: "M-6,-3.200L0,0L-6,3.200Z",
  derived: "M-10,0L-5,-4L0,0L-5,4Z",
  aggregated: "M-13,-5L-6,0L-13,5ZM-7,-5L0,0L-7,5Z",
  rows: "M-3,-5H-1V5H-3Z",
  table: "M-7,-4L0,0L-7,4Z",
};

export const CHECK = "M-2.600,0L-0.700,2L2.700,-2";

export const TURN = "matrix(0 1 1 0 0 0)";
