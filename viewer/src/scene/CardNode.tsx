import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import {
  Box,
  ChevronDown,
  Database,
  File,
  Fingerprint,
  Flag,
  Folder,
  KeyRound,
  Link2,
  type LucideIcon,
  Sigma,
  Table2,
  TriangleAlert,
} from "lucide-react";
import type { JSX } from "react";
import type { Action, Card, Change, Mark } from "./scene";

export type CardNodeType = Node<{ card: Card }, "card">;

const KIND_ICONS = new Map<string, LucideIcon>(
  Object.entries({ source: Database, target: Flag, file: File, group: Folder, entity: Box, measures: Sigma }),
);
const MARKS: Record<Mark, [LucideIcon, string]> = {
  primary: [KeyRound, "primary key"],
  unique: [Fingerprint, "unique"],
  foreign: [Link2, "foreign key"],
  measure: [Sigma, "measure"],
  unsafe: [TriangleAlert, "unsafe measure"],
};
export const SIGNS: Record<Change, string> = { added: "+", removed: "−", changed: "~" };

export function KindIcon({ kind }: { kind: string }): JSX.Element {
  const [Icon] = [KIND_ICONS.get(kind) ?? Table2];
  return (
    <span className="kind-icon" data-kind={kind}>
      <Icon size={15} aria-hidden />
    </span>
  );
}

function RowMark({ mark, change }: { mark?: Mark; change?: Change }): JSX.Element {
  if (change)
    return (
      <span className="mark sign" role="img" aria-label={change}>
        {SIGNS[change]}
      </span>
    );
  if (!mark) return <span className="mark" />;
  const [Icon, words] = MARKS[mark];
  return (
    <span className={`mark ${mark}`} role="img" aria-label={words} title={words}>
      <Icon size={12} aria-hidden />
    </span>
  );
}

function More({ side, action }: { side: string; action?: Action }): JSX.Element | undefined {
  return (
    action && (
      <button
        className={`${side} nodrag`}
        tabIndex={-1}
        aria-label={action.description}
        title={action.description}
        onClick={action.run}
      >
        {action.label}
      </button>
    )
  );
}

/** Tab comes to its head, and the arrow keys go on from there. */
export function CardNode({ data: { card } }: NodeProps<CardNodeType>): JSX.Element {
  return (
    <div
      className={["card", card.light, card.change].filter(Boolean).join(" ")}
      data-card={card.id}
      data-kind={card.kind}
    >
      <Handle type="target" position={Position.Left} isConnectable={false} />
      <div className="top">
        <button
          className="head"
          data-row=""
          title={`${card.subtitle}\n${card.title}`}
          aria-current={card.light === "chosen"}
          onClick={card.choose}
        >
          <KindIcon kind={card.kind} />
          <span className="names">
            <strong>{card.title}</strong>
            <small>{card.subtitle}</small>
          </span>
          {card.change && <RowMark change={card.change} />}
          {card.warning && !card.change && (
            <span className="warning" role="img" aria-label={card.warning} title={card.warning}>
              <TriangleAlert size={15} aria-hidden />
            </span>
          )}
        </button>
        {card.toggle && (
          <button
            className="toggle"
            tabIndex={-1}
            aria-label={card.toggle.description}
            title={card.toggle.description}
            aria-expanded={card.toggle.isOpen}
            onClick={card.toggle.run}
          >
            {card.toggle.label}
            <ChevronDown size={13} aria-hidden />
          </button>
        )}
      </div>
      {card.rows.length > 0 && (
        <div className="rows">
          {card.rows.map((row) => (
            <button
              key={row.id}
              className={["row", row.light, row.change].filter(Boolean).join(" ")}
              data-row={row.id}
              tabIndex={-1}
              title={row.name}
              aria-current={row.light === "chosen"}
              onClick={row.choose}
            >
              <RowMark mark={row.mark} change={row.change} />
              <span className="name">{row.name}</span>
              {row.detail && <span className="detail">{row.detail}</span>}
            </button>
          ))}
        </div>
      )}
      <More side="more before" action={card.before} />
      <More side="more after" action={card.after} />
      <Handle type="source" position={Position.Right} isConnectable={false} />
    </div>
  );
}
