import { type JSX, useMemo } from "react";
import { type Place, type Project, at } from "../data/project";
import { linkTo } from "../route";
import { FormulaCode } from "../ui/Code";
import { Facts, Heading, List, Section } from "../ui/Panel";
import { markOf, shownName } from "./columns";
import { explain } from "./formula";
import { Gaps } from "./Gaps";
import { impactOf } from "./impact";
import { ImpactSection } from "./ImpactSection";
import { PlaceLink } from "./PlaceLink";
import { StepView } from "./StepView";

const KEY_WORDS = { primary: "primary key", foreign: "foreign key", unique: "unique", measure: "", unsafe: "" };

export function ColumnPanel({ project, place }: { project: Project; place: Place }): JSX.Element {
  const { table, port } = place;
  const details = project.details(table);
  const [name, type, description, tags] = at(details.columns, port - 1);
  const { formula, steps, sources, tables, notes } = useMemo(() => explain(project, place), [project, place]);
  const impact = useMemo(() => impactOf(project, place), [project, place]);
  const mark = markOf(details, name);
  const assumption =
    port > table.columnCount ? [`${table.id} is not known to have ${name}; it is assumed to be behind its *`] : [];
  return (
    <>
      <Heading above={<a href={linkTo(table.id)}>{table.id}</a>}>{shownName(name)}</Heading>
      <Facts items={[type, mark && KEY_WORDS[mark], ...tags]} />
      {description && <p className="prose">{description}</p>}
      <Gaps project={project} upstream={tables} downstream={impact.tables} notes={[...assumption, ...notes]} />
      <Section title="Formula" isOpen>
        {steps.length > 0 ? (
          <FormulaCode formula={formula} />
        ) : (
          <p className="quiet">Nothing here computes it: it is a source.</p>
        )}
      </Section>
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
              show={(step, index) => <StepView project={project} step={step} isFirst={index === 0} />}
            />
          </Section>
        </>
      )}
      <ImpactSection project={project} impact={impact} />
    </>
  );
}
