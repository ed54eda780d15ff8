import type { JSX } from "react";
import { CHECK, type Stroke, TIPS, TURN } from "./strokes";

/** One line, on the canvas or in the legend. */
export function LineShape({
  stroke: { line, path, start, middle, end, isBackward, isTurned },
}: {
  stroke: Stroke;
}): JSX.Element {
  const classes = ["line", line.kind, line.certainty, line.light, line.change].filter(Boolean).join(" ");
  return (
    <g className={classes} transform={isTurned ? TURN : undefined}>
      <title>{line.title}</title>
      <path className="reach" d={path} />
      <path className="stroke" d={path} />
      <path
        className="tip"
        d={TIPS[line.kind]}
        transform={`translate(${end.x} ${end.y}) scale(${isBackward ? -1 : 1} 1)`}
      />
      {(line.isVerified || line.certainty === "ambiguous") && (
        <g
          className={line.isVerified ? "seal verified" : "seal doubt"}
          transform={`translate(${middle.x} ${middle.y})`}
        >
          <circle r="6" />
          {line.isVerified ? <path d={CHECK} /> : <text y="3.300">?</text>}
        </g>
      )}
      {line.label && (
        <text className="label" x={start.x + 6} y={start.y - 5}>
          {line.label}
        </text>
      )}
    </g>
  );
}
