import { type JSX, useMemo } from "react";
import type { Project } from "../data/project";
import type { Changes, Finding } from "../data/types";
import { type Route, go, href, linkTo } from "../route";
import { Canvas } from "../scene/Canvas";
import { Legend, type LegendItem } from "../scene/Legend";
import { Code } from "../ui/Code";
import { Figures, Heading, List, Panel, Section, Where } from "../ui/Panel";
import { changeOf, changesScene, columnOf, tableOf } from "./changesScene";

const LEGEND: LegendItem[] = [
  ["Added", "Only the new side has the edge", { kind: "copied", change: "added" }],
  ["Removed", "Only the old side has it", { kind: "copied", change: "removed" }],
  ["Changed", "Its expression differs", { kind: "copied", change: "changed" }],
  ["Table", "One table reads the other", { kind: "table" }],
];

const isBreaking = ({ severity }: Finding): boolean => severity === "breaking";

export function ChangesView({
  project,
  changes,
  route,
}: {
  project: Project;
  changes: Changes;
  route: Route;
}): JSX.Element {
  const chosen = route.subjects?.[0];
  const [own, scene] = useMemo(() => {
    const ends = (finding: Finding): (string | undefined)[][] => [
      [tableOf(finding), columnOf(finding)],
      [finding.source, finding.source_column],
    ];
    const isOwn = (finding: Finding): boolean =>
      !chosen ||
      ends(finding).some(([table, column]) => table === chosen.table && (chosen.column ?? column) === column);
    const all = changes.findings.toSorted((a, b) => Number(isBreaking(b)) - Number(isBreaking(a)));
    const whole = changesScene(project, all, chosen);
    const chosenFirst = all.toSorted((a, b) => Number(isOwn(b)) - Number(isOwn(a)));
    return [all.filter(isOwn), whole.isPart ? changesScene(project, chosenFirst, chosen) : whole];
  }, [project, changes, chosen]);
  const [breaking, others] = [own.filter(isBreaking), own.filter((finding) => !isBreaking(finding))];
  return (
    <>
      <Canvas
        scene={scene}
        name={scene.isPart ? `changes\n${href(route)}` : "changes"}
        tools={
          <span className="caption">
            {changes.findings.length > 0 ? "Only what has changed is drawn." : "Nothing has changed."}
          </span>
        }
        notice={scene.isPart && "There are too many changes to draw. The panel lists them all."}
        legend={<Legend items={LEGEND} />}
        onClear={() => go({ view: "changes" })}
      />
      <Panel shows={href(route)}>
        <Heading above={chosen ? <a href={href({ view: "changes" })}>All changes</a> : project.header.title}>
          {chosen ? [chosen.table, chosen.column].filter(Boolean).join(".") : "Changes"}
        </Heading>
        <Figures
          items={[
            ["change", own.length],
            ["breaking", breaking.length, "breaking"],
          ]}
        />
        {chosen && project.find(chosen) && (
          <p>
            <a href={linkTo(chosen.table, chosen.column)}>See its lineage</a>
          </p>
        )}
        {changes.notes.map((note) => (
          <p key={note} className="callout">
            {note}
          </p>
        ))}
        <Section title="Breaking" count={breaking.length} isOpen>
          <List className="findings" items={breaking} most={20} show={(finding) => <FindingView finding={finding} />} />
        </Section>
        <Section title="Not breaking" count={others.length} isOpen>
          <List className="findings" items={others} most={20} show={(finding) => <FindingView finding={finding} />} />
        </Section>
      </Panel>
    </>
  );
}

function FindingView({ finding }: { finding: Finding }): JSX.Element {
  const [table, column] = [tableOf(finding), columnOf(finding)];
  return (
    <>
      <span className={`badge ${changeOf(finding)}`}>{finding.words}</span>{" "}
      {finding.source && `${finding.source}.${finding.source_column} → `}
      {table && (
        <a className="place" href={href({ view: "changes", subjects: [{ table, column }] })}>
          {[table, column].filter(Boolean).join(".")}
        </a>
      )}{" "}
      <Where {...finding} />
      {finding.named_by && <div className="quiet">Named by {finding.named_by.join(", ")}</div>}
      {finding.detail && <div className="quiet">{finding.detail}</div>}
      {finding.old && <Code className="removed" text={finding.old} />}
      {finding.new && <Code className="added" text={finding.new} />}
    </>
  );
}
