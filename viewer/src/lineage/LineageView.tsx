import { Minus, Plus } from "lucide-react";
import { type JSX, useMemo, useState } from "react";
import type { Place, Project, Table } from "../data/project";
import { type Route, go, href } from "../route";
import { Canvas } from "../scene/Canvas";
import { Legend, type LegendItem } from "../scene/Legend";
import { counted } from "../scene/scene";
import { IconButton, Switch } from "../ui/controls";
import { Panel } from "../ui/Panel";
import { ColumnPanel } from "./ColumnPanel";
import { groupsOf, overviewScene } from "./overview";
import { GroupPanel, ProjectPanel } from "./ProjectPanel";
import { type Extent, MOST_TABLES, extentOf, reachOf } from "./reach";
import { TablePanel } from "./TablePanel";
import { tableScene } from "./tableScene";

/** A project of at most this many tables opens whole, and with its columns if it has no more of those. */
const SMALL = { tables: 40, columns: 160 };

/** A chosen table that is wider than this starts shut. Its panel lists the columns. */
const WIDEST_OPEN = 30;
const MOST_OF_GROUP = 40;

const LEGEND: LegendItem[] = [
  ["Copied", "The value is unchanged", { kind: "copied" }],
  ["Derived", "An expression computes the value", { kind: "derived" }],
  ["Aggregated", "Many rows make one value", { kind: "aggregated" }],
  ["Rows only", "The column filters, joins, groups or sorts the table's rows", { kind: "rows" }],
  ["Table", "One table reads the other", { kind: "table" }],
  [
    "Inferred",
    "The source's columns are not known, and no other table could hold the name",
    { kind: "copied", certainty: "inferred" },
  ],
  ["Ambiguous", "Several tables could hold the name", { kind: "copied", certainty: "ambiguous" }],
  ["Verified", "Running the SQL confirmed the edge", { kind: "copied", isVerified: true }],
];

interface Props {
  project: Project;
  route: Route;
}

export function LineageView({ project, route }: Props): JSX.Element {
  const subjects = useMemo(
    () => (route.subjects ?? []).flatMap((subject) => project.find(subject) ?? []),
    [project, route],
  );
  const isSmall = project.drawn.length <= SMALL.tables;
  const groups = useMemo(
    () => (isSmall || subjects.length > 0 ? undefined : groupsOf(project)),
    [project, isSmall, subjects],
  );
  const group = route.group === undefined ? undefined : groups?.get(route.group);
  const overview = useMemo(() => groups && overviewScene(project, groups), [project, groups]);
  const [first] = subjects;
  const missing = route.subjects?.find((subject) => !project.find(subject));
  return (
    <>
      {overview && !group ? (
        <Canvas
          scene={overview}
          isWhole
          name={project.header.title}
          tools={<span className="caption">The main flows. Choose a group, or search.</span>}
        />
      ) : (
        <Tables project={project} route={route} subjects={subjects} group={group} isSmall={isSmall} />
      )}
      <Panel shows={href({ view: "lineage", subjects: route.subjects, group: route.group })}>
        {missing && (
          <p className="callout" role="alert">
            This project has no <code>{[missing.table, missing.column].filter(Boolean).join(".")}</code>.
          </p>
        )}
        {first?.port ? (
          <ColumnPanel project={project} place={first} />
        ) : first ? (
          <TablePanel project={project} table={first.table} />
        ) : group ? (
          <GroupPanel name={route.group ?? ""} tables={group} />
        ) : (
          <ProjectPanel project={project} />
        )}
      </Panel>
    </>
  );
}

/** What the user has opened, shut or added since the drawing was last chosen. */
interface Touched {
  name: string;
  open: Map<string, boolean>;
  added: string[];
}

function Tables({
  project,
  route,
  subjects,
  group,
  isSmall,
}: Props & { subjects: Place[]; group?: Table[]; isSmall: boolean }): JSX.Element {
  const withRows = route.rows === "1";
  const isWhole = isSmall && (subjects.length === 0 || route.scope === "all");
  const title = subjects
    .map((place) => [place.table.short, project.columnName(place)].filter(Boolean).join("."))
    .join("+");
  const name = isWhole ? project.header.title : [title || route.group, route.up, route.down, route.rows].join("\n");
  const [kept, setTouched] = useState<Touched>();
  const touched = useMemo(
    (): Touched => (kept?.name === name ? kept : { name, open: new Map(), added: [] }),
    [kept, name],
  );

  const reach = useMemo(() => reachOf(project, subjects, withRows), [project, subjects, withRows]);
  const [up, down] = useMemo(
    () => [extentOf(reach, "up", route.up), extentOf(reach, "down", route.down)],
    [reach, route],
  );
  const scene = useMemo(() => {
    const added = touched.added.flatMap((id) => project.named(id) ?? []);
    const tables = isWhole
      ? project.drawn
      : (group?.slice(0, MOST_OF_GROUP) ?? [...up.tables, ...down.tables, ...added]);
    const allOpen = isWhole && tables.reduce((sum, table) => sum + table.columnCount, 0) <= SMALL.columns;
    const isChosen = (table: Table): boolean => subjects.some((own) => own.table === table && own.port === 0);
    const isOpen = (table: Table): boolean =>
      touched.open.get(table.id) ?? (allOpen || (isChosen(table) && table.columnCount <= WIDEST_OPEN));
    return tableScene(project, {
      tables: new Set(tables),
      reach,
      withRows,
      withOthers: isWhole || group !== undefined || subjects.some(({ port }) => port === 0),
      isOpen,
      toggle: (table) => setTouched({ ...touched, open: new Map(touched.open).set(table.id, !isOpen(table)) }),
      extend: (more) =>
        setTouched({ ...touched, added: [...touched.added, ...more.slice(0, MOST_OF_GROUP).map(({ id }) => id)] }),
      choose: (place) =>
        go({
          view: "lineage",
          subjects: [project.subject(place)],
          rows: route.rows,
          scope: isWhole ? "all" : undefined,
        }),
    });
  }, [project, route, subjects, group, reach, up, down, touched, isWhole, withRows]);

  const total = group?.length ?? (isWhole ? 0 : new Set([...reach.depths.up.keys(), ...reach.depths.down.keys()]).size);
  const canShowMore = !group && (route.up !== "all" || route.down !== "all");
  const notice = total > scene.cards.length && (
    <>
      Showing {scene.cards.length} of {counted(total, "table")}
      {group && ", those with the most links"}
      {canShowMore && (
        <a href={href({ ...route, up: "all", down: "all" })}>{total > MOST_TABLES ? "Show more" : "Show all"}</a>
      )}
    </>
  );
  const tools = (
    <>
      {isSmall && subjects.length > 0 && (
        <Switch
          label="Only this path"
          isOn={!isWhole}
          onChange={(isOn) => go({ ...route, scope: isOn ? undefined : "all" })}
        />
      )}
      {!isSmall && (
        <a className="back" href={href({ view: "lineage" })}>
          Overview
        </a>
      )}
      {!isWhole && !group && (
        <>
          <Depth label="Upstream" extent={up} onChange={(depth) => go({ ...route, up: depth })} />
          <Depth label="Downstream" extent={down} onChange={(depth) => go({ ...route, down: depth })} />
        </>
      )}
      <Switch label="Row edges" isOn={withRows} onChange={(isOn) => go({ ...route, rows: isOn ? "1" : undefined })} />
    </>
  );
  const clear = (): void => go({ view: "lineage", rows: route.rows });
  return (
    <Canvas
      scene={scene}
      isWhole={isWhole && subjects.length === 0}
      name={name}
      tools={tools}
      notice={notice}
      legend={<Legend items={LEGEND} />}
      onClear={clear}
    />
  );
}

function Depth({
  label,
  extent: { depth, deepest },
  onChange,
}: {
  label: string;
  extent: Extent;
  onChange: (depth: string) => void;
}): JSX.Element {
  const words = label.toLowerCase();
  return (
    <div className="cluster depth" role="group" aria-label={`${label} depth`}>
      <span>{label}</span>
      <IconButton
        icon={Minus}
        label={`One level less ${words}`}
        isOff={depth === 0}
        onClick={() => onChange(String(depth - 1))}
      />
      <output>{depth === deepest ? depth : `${depth} of ${deepest}`}</output>
      <IconButton
        icon={Plus}
        label={`One level more ${words}`}
        isOff={depth === deepest}
        onClick={() => onChange(String(depth + 1))}
      />
    </div>
  );
}
