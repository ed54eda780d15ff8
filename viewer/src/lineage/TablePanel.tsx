import type { JSX } from "react";
import type { Project, Table } from "../data/project";
import { linkTo } from "../route";
import { Facts, Heading, List, Section } from "../ui/Panel";
import { shownName } from "./columns";
import { Gaps } from "./Gaps";
import { impactOf } from "./impact";
import { ImpactSection } from "./ImpactSection";
import { StepView } from "./StepView";
import { walkTables } from "./walk";

export function TablePanel({ project, table }: { project: Project; table: Table }): JSX.Element {
  const { columns, description, materialized, temporary, tags } = project.details(table);
  const upstream = [...walkTables(project, [table], "up").keys()];
  const impact = impactOf(project, { table, port: 0 });
  return (
    <>
      <Heading above={table.qualifier}>{table.name}</Heading>
      <Facts items={[table.kind, materialized, temporary && "temporary", ...tags]} />
      {description && <p className="prose">{description}</p>}
      <Gaps project={project} upstream={upstream} downstream={impact.tables} />
      <Section title="Columns" count={table.columnCount} isOpen>
        <List
          className="spread"
          items={columns.slice(0, table.columnCount)}
          most={12}
          show={([name, type]) => (
            <>
              <a className="place" href={linkTo(table.id, name)}>
                {shownName(name)}
              </a>
              <code className="quiet">{type}</code>
            </>
          )}
        />
      </Section>
      {table.writers.length > 0 && (
        <Section title="Written by" count={table.writers.length} isOpen>
          <List
            className="steps"
            items={table.writers}
            most={4}
            show={(job) => <StepView project={project} step={{ table, job, expressions: [] }} isFirst={false} />}
          />
        </Section>
      )}
      <ImpactSection project={project} impact={impact} />
    </>
  );
}
