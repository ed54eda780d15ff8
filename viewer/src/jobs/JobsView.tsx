import { ChevronLeft, ChevronRight } from "lucide-react";
import { type JSX, useState } from "react";
import type { Project } from "../data/project";
import { type Route, href } from "../route";
import { counted } from "../scene/scene";
import { IconButton, Switch } from "../ui/controls";
import { Heading, Panel } from "../ui/Panel";
import { type Name, type Run, type ServedJob, duration, startTime, useAnswer } from "./api";
import { JobPanel, StateBadge } from "./JobPanel";

const PAGE = 50;

interface Listed {
  jobs?: ServedJob[];
  results?: Name[];
  totalCount: number;
}

export function JobsView({ project, route }: { project?: Project; route: Route }): JSX.Element {
  const [{ offset, onlyFailed, query }, setAsked] = useState({ offset: 0, onlyFailed: false, query: "" });
  const page = `limit=${PAGE}&offset=${offset}`;
  const { answer, error } = useAnswer<Listed>(
    query
      ? `api/v1/search?filter=job&q=${encodeURIComponent(query)}&${page}`
      : `api/v1/jobs?${page}${onlyFailed ? "&lastRunStates=FAILED" : ""}`,
  );
  const jobs: (Name & { latestRuns?: Run[] })[] = answer?.jobs ?? answer?.results ?? [];
  const [total, { namespace, job: name }] = [answer?.totalCount ?? 0, route];
  const turn = (by: number): void => setAsked({ offset: offset + by, onlyFailed, query });
  return (
    <>
      <section className="jobs" aria-label="Jobs">
        <div className="bar top">
          <div className="tools">
            <input
              aria-label="Find a job"
              placeholder="Find a job"
              value={query}
              onChange={(event) => setAsked({ offset: 0, onlyFailed: false, query: event.target.value })}
            />
            <Switch
              label="Only failed"
              isOn={onlyFailed}
              onChange={(isOn) => setAsked({ offset: 0, onlyFailed: isOn, query: "" })}
            />
          </div>
          <div className="cluster depth">
            <span>
              {total > PAGE
                ? `${offset + 1} to ${offset + jobs.length} of ${counted(total, "job")}`
                : counted(total, "job")}
            </span>
            <IconButton icon={ChevronLeft} label="Earlier page" isOff={offset === 0} onClick={() => turn(-PAGE)} />
            <IconButton
              icon={ChevronRight}
              label="Next page"
              isOff={offset + PAGE >= total}
              onClick={() => turn(PAGE)}
            />
          </div>
        </div>
        <div className="listing">
          {error && (
            <p className="callout" role="alert">
              {error}
            </p>
          )}
          {answer && total === 0 && (
            <p className="empty">
              {query || onlyFailed
                ? "No job matches."
                : "No job has sent an event yet. Point OPENLINEAGE_URL at this server."}
            </p>
          )}
          {jobs.length > 0 && (
            <table>
              <thead>
                <tr>
                  <th>Job</th>
                  {!query && (
                    <>
                      <th>Last run</th>
                      <th className="wide">Started</th>
                      <th>Took</th>
                      <th className="wide">Recent runs</th>
                    </>
                  )}
                </tr>
              </thead>
              <tbody>
                {jobs.map((job) => (
                  <JobRow
                    key={JSON.stringify([job.namespace, job.name])}
                    job={job}
                    isChosen={job.namespace === namespace && job.name === name}
                  />
                ))}
              </tbody>
            </table>
          )}
        </div>
      </section>
      <Panel shows={href(route)}>
        {namespace !== undefined && name !== undefined ? (
          <JobPanel project={project} name={{ namespace, name }} />
        ) : (
          <>
            <Heading above="Server">Jobs</Heading>
            <p className="prose">Choose a job to see its runs, and what it reads and writes.</p>
          </>
        )}
      </Panel>
    </>
  );
}

function JobRow({
  job: { namespace, name, latestRuns },
  isChosen,
}: {
  job: Name & { latestRuns?: Run[] };
  isChosen: boolean;
}): JSX.Element {
  const last = latestRuns?.[0];
  return (
    <tr className={isChosen ? "chosen" : undefined}>
      <td>
        <a className="place" href={href({ view: "jobs", namespace, job: name })} aria-current={isChosen}>
          {name}
        </a>
        <div className="quiet">{namespace}</div>
      </td>
      {latestRuns && (
        <>
          <td>{last ? <StateBadge run={last} /> : <span className="quiet">never run</span>}</td>
          <td className="wide">{last && startTime(last)}</td>
          <td>{duration(last?.durationMs)}</td>
          <td className="wide">
            {latestRuns.toReversed().map((run) => (
              <span
                key={run.id}
                className="tick"
                data-state={run.state}
                role="img"
                aria-label={run.state}
                title={`${run.state}, ${startTime(run)}`}
              />
            ))}
          </td>
        </>
      )}
    </tr>
  );
}
