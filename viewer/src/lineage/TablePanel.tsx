import type { JSX } from "react";
import type { Project, Table } from "../data/project";
import { hasServer } from "../data/source";
import { Writers } from "../jobs/Writers";
import { linkTo } from "../route";
import { counted } from "../scene/scene";
import { Facts, Heading, List, Section } from "../ui/Panel";
import { shownName } from "./columns";
import { Gaps } from "./Gaps";
import { impactOf } from "./impact";
import { ImpactSection } from "./ImpactSection";
import { StepView } from "./StepView";
import { usageInWords } from "./usage";
import { walkTables } from "./walk";

/** A statement's job is named after its table, which says nothing here, so that goes by its number. */
function writerTitle(project: Project, table: Table, job: number, position: number): string {
  const { name, namespace, runs } = project.job(job);
  if (runs !== undefined) return `Logged query: ${usageInWords(runs, "run") ?? ""}`;
  if (namespace !== undefined || name.replace(/#\d+$/, "") !== table.id) return name;
  return table.writers.length > 1 ? `Statement ${position + 1}` : "Statement";
}

export function TablePanel({ project, table }: { project: Project; table: Table }): JSX.Element {
  const { columns, description, materialized, isTemporary, tags } = project.details(table);
  const upstream = [...walkTables(project, [table], "up").keys()];
  // A server has more to say of the jobs that events report.
  const dataset = hasServer ? table.datasets[0] : undefined;
  const statements = table.writers.filter((job) => !dataset || project.job(job).namespace === undefined);
  const impact = impactOf(project, { table, port: 0 });
  const reads = usageInWords(table.usage, "logged read");
  return (
    <>
      <Heading above={table.qualifier}>{table.name}</Heading>
      <Facts items={[table.kind, materialized, isTemporary && "temporary", reads, ...tags]} />
      {description && <p className="prose">{description}</p>}
      <Gaps project={project} upstream={upstream} downstream={impact.tables} />
      <Section title="Columns" count={table.columnCount} isOpen>
        <List
          className="spread"
          items={columns.slice(0, table.listedCount).filter(({ marker }) => marker !== "deletion")}
          most={12}
          show={(column) => (
            <>
              <a className="place" href={linkTo(table.id, column.name)}>
                {shownName(column)}
              </a>
              <span className="quiet">
                <code className="quiet">{column.dataType}</code>
                {column.usage && ` ${counted(column.usage.count, "read")}`}
              </span>
            </>
          )}
        />
      </Section>
      {table.writers.length > 0 && (
        <Section title="Written by" count={table.writers.length} isOpen>
          {dataset && <Writers dataset={dataset} />}
          <List
            className="steps"
            items={statements}
            most={4}
            show={(job, position) => (
              <StepView
                project={project}
                step={{ table, job, expressions: [] }}
                isFirst={false}
                title={writerTitle(project, table, job, position)}
              />
            )}
          />
        </Section>
      )}
      <ImpactSection project={project} impact={impact} />
    </>
  );
}
