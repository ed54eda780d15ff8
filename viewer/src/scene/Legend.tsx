import type { JSX } from "react";
import { LineShape } from "./LineShape";
import type { LineLook } from "./scene";

export type LegendItem = [name: string, meaning: string, look: LineLook];

export function Legend({ items }: { items: LegendItem[] }): JSX.Element {
  return (
    <ul className="legend" aria-label="Legend">
      {items.map(([name, title, look]) => (
        <li key={name} title={title}>
          <svg width="36" height="14" aria-hidden>
            <LineShape
              stroke={{
                line: { ...look, title, from: { card: "" }, to: { card: "" } },
                path: "M1,7H34",
                start: { x: 1, y: 7 },
                middle: { x: 16, y: 7 },
                end: { x: 36, y: 7 },
                isBackward: false,
              }}
            />
          </svg>
          {name}
        </li>
      ))}
    </ul>
  );
}
