import { type JSX, useMemo } from "react";
import { type Place, type Project, at } from "../data/project";
import { linkTo } from "../route";
import { FormulaCode } from "../ui/Code";
import { Facts, Heading, List, Section } from "../ui/Panel";
import { shownName } from "./columns";
import { FieldsSection } from "./FieldsSection";
import { explain } from "./formula";
import { Gaps } from "./Gaps";
import { impactOf } from "./impact";
import { ImpactSection } from "./ImpactSection";
import { PlaceLink } from "./PlaceLink";
import { StepView } from "./StepView";
import { usageInWords } from "./usage";

const KEY_WORDS = { primary: "primary key", foreign: "foreign key", unique: "unique" };

export function ColumnPanel({ project, place }: { project: Project; place: Place }): JSX.Element {
  const { table, port } = place;
  const column = at(project.details(table).columns, port - 1);
  const { name, dataType, description, key, fields, tags = [] } = column;
  const isDeletion = column.marker === "deletion";
  const { formula, steps, sources, tables, notes, hasOpaqueStep } = useMemo(
    () => explain(project, place),
    [project, place],
  );
  const impact = useMemo(() => impactOf(project, place), [project, place]);
  const assumption =
    port > table.listedCount ? [`${table.label} is not known to have ${name}; it is assumed to be behind its *`] : [];
  return (
    <>
      <Heading above={<a href={linkTo(table.id)}>{table.label}</a>}>{shownName(column)}</Heading>
      <Facts items={[dataType, key && KEY_WORDS[key], usageInWords(column.usage, "logged read"), ...tags]} />
      {description && <p className="prose">{description}</p>}
      <Gaps
        project={project}
        upstream={tables}
        downstream={impact.tables}
        notes={isDeletion ? [] : [...assumption, ...notes]}
      />
      {isDeletion ? (
        <p className="prose">
          This is no column. A DELETE removes rows of {table.name}, and the sources below choose which.
        </p>
      ) : (
        <Section title="Formula" isOpen>
          {steps.length > 0 ? (
            <FormulaCode formula={formula} />
          ) : (
            <p className="quiet">Nothing here computes it: it is a source.</p>
          )}
          {hasOpaqueStep && (
            <p className="quiet">
              <code>?(…)</code> is a step that is known only by its inputs, as where an event names a column’s sources
              and gives no expression.
            </p>
          )}
        </Section>
      )}
      {fields && <FieldsSection project={project} fields={fields} />}
      {steps.length > 0 && (
        <>
          <Section title="Sources" count={sources.length} isOpen={sources.length <= 6}>
            <List items={sources} show={(source) => <PlaceLink project={project} place={source} />} />
          </Section>
          <Section title="Steps" count={steps.length} isOpen>
            <List
              className="steps"
              items={steps}
              most={4}
              show={(step, index) => (
                <StepView
                  project={project}
                  step={isDeletion && index === 0 ? { ...step, expressions: [] } : step}
                  isFirst={index === 0}
                />
              )}
            />
          </Section>
        </>
      )}
      <ImpactSection project={project} impact={impact} />
    </>
  );
}
