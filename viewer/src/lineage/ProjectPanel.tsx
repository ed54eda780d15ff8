import type { JSX } from "react";
import type { Project, Table } from "../data/project";
import { hasServer } from "../data/source";
import { FirstEvent } from "../jobs/FirstEvent";
import { linkTo } from "../route";
import { counted } from "../scene/scene";
import { Facts, Figures, Heading, List, Section } from "../ui/Panel";
import { DiagnosticView } from "./Gaps";

function TableList({
  tables,
  detail,
  most,
}: {
  tables: Table[];
  detail: (table: Table) => string;
  most?: number;
}): JSX.Element {
  return (
    <List
      className="spread"
      items={tables}
      most={most}
      show={(table) => (
        <>
          <a className="place" href={linkTo(table.id)} title={table.label}>
            {table.short}
          </a>
          <span className="quiet">{detail(table)}</span>
        </>
      )}
    />
  );
}

const width = (table: Table): string => counted(table.columnCount, "column");

export function ProjectPanel({ project }: { project: Project }): JSX.Element {
  const { title, dialect, columnCount, edgeCount, diagnostics, diagnosticsOmitted, ontologyError } = project.header;
  const tables = project.drawn;
  const mostRead = tables
    .filter(({ children }) => children.length > 0)
    .sort((a, b) => b.children.length - a.children.length);
  const logged = (table: Table): number => table.usage?.count ?? 0;
  const mostQueried = tables.filter((table) => logged(table) > 0).sort((a, b) => logged(b) - logged(a));
  const targets = tables.filter(({ kind }) => kind === "target");
  return (
    <>
      <Heading above="Project">{title}</Heading>
      <Facts items={[dialect]} />
      <Figures
        items={[
          ["table", tables.filter(({ kind }) => kind !== "file").length],
          ["column", columnCount],
          ["edge", edgeCount],
        ]}
      />
      <p className="prose">
        {tables.length > 0 ? (
          <>
            Choose a column to see where it comes from, how it is computed and what it reaches. Press <kbd>/</kbd> to
            search.
          </>
        ) : (
          "There is no table yet."
        )}
      </p>
      {hasServer && tables.length === 0 && <FirstEvent />}
      {ontologyError && <p className="callout">The ontology is left out: {ontologyError}</p>}
      {mostQueried.length > 0 && (
        <Section title="Most queried" isOpen>
          <TableList tables={mostQueried} most={6} detail={(table) => counted(logged(table), "logged read")} />
        </Section>
      )}
      <Section title="Most read" isOpen>
        <TableList tables={mostRead} most={6} detail={({ children }) => counted(children.length, "reader")} />
      </Section>
      <Section title="Targets" count={targets.length} isOpen>
        <TableList tables={targets} most={6} detail={width} />
      </Section>
      <Section title="Diagnostics" count={diagnostics.length + diagnosticsOmitted} isOpen={diagnostics.length <= 6}>
        {diagnostics.length === 0 && <p className="quiet">There are none.</p>}
        <List items={diagnostics} show={(diagnostic) => <DiagnosticView diagnostic={diagnostic} />} />
      </Section>
      <Section title="Keys">
        <ul className="list">
          <li>
            <kbd>Tab</kbd> goes from card to card.
          </li>
          <li>
            <kbd>↑</kbd> <kbd>↓</kbd> move within a card, and <kbd>←</kbd> <kbd>→</kbd> follow a line.
          </li>
          <li>
            <kbd>Enter</kbd> chooses, and <kbd>Esc</kbd> clears.
          </li>
          <li>
            <kbd>+</kbd> <kbd>-</kbd> zoom, and <kbd>0</kbd> fits everything.
          </li>
        </ul>
      </Section>
    </>
  );
}

export function GroupPanel({ name, tables }: { name: string; tables: Table[] }): JSX.Element {
  return (
    <>
      <Heading above="Group">{name}</Heading>
      <Section title="Tables" count={tables.length} isOpen>
        <TableList tables={tables} most={40} detail={width} />
      </Section>
    </>
  );
}
