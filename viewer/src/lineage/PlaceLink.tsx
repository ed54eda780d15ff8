import type { JSX } from "react";
import type { Place, Project } from "../data/project";
import { linkTo } from "../route";

export function PlaceLink({ project, place }: { project: Project; place: Place }): JSX.Element {
  const column = place.port > 0 ? project.columnName(place) : undefined;
  return (
    <a className="place" href={linkTo(place.table.id, column)} title={place.table.id}>
      {column === undefined ? (
        place.table.short
      ) : (
        <>
          <span className="quiet">{place.table.short}.</span>
          <wbr />
          {column}
        </>
      )}
    </a>
  );
}
