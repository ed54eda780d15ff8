import type { JSX, ReactNode } from "react";
import type { Project } from "../data/project";
import type { Break, Excerpt } from "../data/types";
import { SourceLine } from "../ui/Source";
import { Fold, List, Section, Where } from "../ui/Panel";
import type { Impact } from "./impact";
import { PlaceLink } from "./PlaceLink";
import { usageInWords } from "./usage";

function part<T>(title: string, items: T[], show: (item: T) => ReactNode): ReactNode {
  return (
    items.length > 0 && (
      <Fold title={title} count={items.length} isOpen={items.length <= 6}>
        <List items={items} show={show} />
      </Fold>
    )
  );
}

/** A statement that would fail, with its SQL marked where it uses what is dropped. */
function BreakView({ project, found }: { project: Project; found: Break }): JSX.Element {
  const { output, table, job, uses, line } = found;
  const holdsLine = (excerpt: Excerpt): boolean =>
    line !== undefined &&
    excerpt.table === output &&
    line >= excerpt.line &&
    line < excerpt.line + excerpt.text.split("\n").length;
  // A model's lines are those of its template, and its excerpt is of the compiled SQL.
  const isModel = table !== undefined && project.details(project.table(table)).isModel;
  const excerpt = job === undefined || isModel ? undefined : project.jobDetails(job).sql.find(holdsLine);
  const runs = job === undefined ? undefined : usageInWords(project.job(job).runs, "logged run");
  return (
    <>
      {table === undefined ? output : <PlaceLink project={project} place={{ table: project.table(table), port: 0 }} />}{" "}
      <span className="quiet">{runs ?? uses.join(", ")}</span>{" "}
      {job !== undefined && <Where file={project.job(job).file} line={line} />}
      {excerpt && line !== undefined && <SourceLine excerpt={excerpt} index={line - excerpt.line} />}
    </>
  );
}

export function ImpactSection({ project, impact }: { project: Project; impact: Impact }): JSX.Element {
  const { breaks, alsoFail, mayUse, values, rows, tests, exposures } = impact;
  return (
    <Section title="Impact" isOpen>
      {[breaks, mayUse, values, rows, tests, exposures].every(({ length }) => length === 0) && (
        <p className="quiet">Nothing here depends on it.</p>
      )}
      {part("Fails if it is dropped", breaks, (found) => (
        <BreakView project={project} found={found} />
      ))}
      {part("Fails with a view that breaks", alsoFail, (found) => (
        <BreakView project={project} found={found} />
      ))}
      {part("Values change with it", values, (place) => (
        <PlaceLink project={project} place={place} />
      ))}
      {part("Rows change with it", rows, (table) => (
        <PlaceLink project={project} place={{ table, port: 0 }} />
      ))}
      {part("May use it, in code that could not be read", mayUse, (found) => (
        <BreakView project={project} found={found} />
      ))}
      {part("Tests", tests, ({ name }) => name)}
      {part("Exposures", exposures, ({ name }) => name)}
    </Section>
  );
}
