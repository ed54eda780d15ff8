import { type JSX, useState } from "react";
import type { Project } from "../data/project";
import { linkTo } from "../route";
import { Fold, Heading, List, Section } from "../ui/Panel";
import { type Name, type Run, type ServedJob, duration, jobPath, startTime, useAnswer } from "./api";

const RUNS_AT_ONCE = 25;

const textOf = (value: unknown): string =>
  typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);

export function StateBadge({ run }: { run: Run }): JSX.Element {
  return (
    <span className="badge" data-state={run.state}>
      {run.state.toLowerCase()}
    </span>
  );
}

export function JobPanel({ project, name }: { project?: Project; name: Name }): JSX.Element {
  const [offset, setOffset] = useState(0);
  const { answer: job, error } = useAnswer<ServedJob>(jobPath(name));
  const { answer: history } = useAnswer<{ runs: Run[]; totalCount: number }>(
    `${jobPath(name)}/runs?limit=${RUNS_AT_ONCE}&offset=${offset}`,
  );
  const dataset = (own: Name): JSX.Element => {
    const table = project?.named(`${own.namespace}/${own.name}`) ?? project?.named(own.name);
    return (
      <>
        {table ? (
          <a className="place" href={linkTo(table.id)}>
            {own.name}
          </a>
        ) : (
          own.name
        )}{" "}
        <span className="where">{own.namespace}</span>
      </>
    );
  };
  return (
    <>
      <Heading above={name.namespace}>{name.name}</Heading>
      {error && (
        <p className="callout" role="alert">
          {error}
        </p>
      )}
      {job?.description && <p className="prose">{job.description}</p>}
      <Section title="Reads" count={job?.inputs.length} isOpen>
        <List items={job?.inputs ?? []} show={dataset} />
      </Section>
      <Section title="Writes" count={job?.outputs.length} isOpen>
        <List items={job?.outputs ?? []} show={dataset} />
      </Section>
      <Section title="Runs" count={history?.totalCount} isOpen>
        <List
          className="findings"
          items={history?.runs ?? []}
          most={RUNS_AT_ONCE}
          show={(run) => <RunView key={run.id} run={run} />}
        />
        <p className="facts">
          {offset > 0 && (
            <button className="link" onClick={() => setOffset(offset - RUNS_AT_ONCE)}>
              Later runs
            </button>
          )}
          {offset + RUNS_AT_ONCE < (history?.totalCount ?? 0) && (
            <button className="link" onClick={() => setOffset(offset + RUNS_AT_ONCE)}>
              Earlier runs
            </button>
          )}
        </p>
      </Section>
    </>
  );
}

function RunView({ run }: { run: Run }): JSX.Element {
  const [message, trace] = [textOf(run.facets?.errorMessage?.message), textOf(run.facets?.errorMessage?.stackTrace)];
  return (
    <>
      <div className="run">
        <StateBadge run={run} /> <span>{startTime(run)}</span> <span className="quiet">{duration(run.durationMs)}</span>
      </div>
      <div className="where">{run.id}</div>
      {message && <pre className="code removed plain">{message}</pre>}
      {trace && (
        <Fold summary="Stack trace">
          <pre className="code">{trace}</pre>
        </Fold>
      )}
    </>
  );
}
