// Generated from crates/colline-viewer/src/model. Do not edit.

/**
 * The first line of the data.
 */
export type Header = { title: string, dialect: string | null,
/**
 * The page opens on their paths.
 */
subjects: Array<Subject>, tables: Array<TableOutline>, jobs: Array<Job>, looks: Array<Look>, columnCount: number, edgeCount: number, diagnostics: Array<Diagnostic>,
/**
 * The positions of the diagnostics that could hide any path.
 */
generalDiagnostics: Array<number>, diagnosticsOmitted: number, exposures: Array<Exposure>, hasOntology: boolean, ontologyError: string | null, hasChanges: boolean,
/**
 * Whether stars carried so many names that some paths end early.
 */
isCut: boolean, };

/**
 * A table, or one of its columns.
 */
export type Subject = { table: string, column?: string, };

/**
 * What the page needs of a table before it shows that.
 */
export type TableOutline = { id: string,
/**
 * The id as it is shown.
 */
label: string,
/**
 * The shortest name that no other table has, as it is shown.
 */
short: string,
/**
 * That name as a formula writes it.
 */
nameInFormulas: string,
/**
 * Its own name.
 */
name: string,
/**
 * What comes before its own name.
 */
qualifier: string,
/**
 * Its OpenLineage names. The first is the one that it is published under.
 */
datasets: Array<Name>, kind: string,
/**
 * Whether it has a card. The node that stands for all files has none once each file has one.
 */
isDrawn: boolean,
/**
 * How many ports after the first the graph lists. Any further ones are only assumed to be behind a star.
 */
listedCount: number,
/**
 * How many of those are columns of its own, and not markers.
 */
columnCount: number,
/**
 * How many ports after the first a question about the whole table starts from.
 */
knownCount: number, parents: Array<number>, writers: Array<number>, readers: Array<number>,
/**
 * The logged queries that read it. Every table has this in a graph with query history.
 */
usage?: Usage, };

/**
 * Some logged queries.
 */
export type Usage = { count: number,
/**
 * When the last of them started.
 */
last?: string, };

/**
 * A job or a dataset, as OpenLineage names it.
 */
export type Name = { namespace: string, name: string, };

export type Job = { name: string,
/**
 * That of a job which events report.
 */
namespace?: string, file: string | null, line: number | null,
/**
 * The logged queries that it stands for.
 */
runs?: Usage, };

export type Diagnostic = { message: string, detail: string | null, file: string | null, line: number | null, };

export type Exposure = { name: string, tables: Array<string>,
/**
 * The names of the columns that it uses, by table. It may use any column of a table that is not here.
 */
columns: Array<[string, Array<string>]>, };

/**
 * What kind of edge a hop is.
 */
export type Look = {
/**
 * A hop that is no edge has none. It leads to the same column, as that is after other writes.
 */
kind: LineKind | null, certainty: Certainty, isVerified: boolean,
/**
 * Whether a walk along values takes it.
 */
carriesValues: boolean,
/**
 * All of it in words.
 */
words: string, };

export type LineKind = "copied" | "derived" | "aggregated" | "rows" | "table";

export type Certainty = "exact" | "inferred" | "ambiguous";

/**
 * A table's line of the data. Its ports are its rows, as 0, and then its columns.
 */
export type TableDetails = { columns: Array<Column>, description?: string, materialized?: string, isModel: boolean, isTemporary: boolean, tags: Array<string>,
/**
 * The tests that could read any of its columns.
 */
tests: Array<Test>,
/**
 * The tests that read particular columns of it, and so change with its rows.
 */
columnTests: Array<Test>,
/**
 * The stops of a walk upstream. The first are the ports'.
 */
up: Array<Stop>,
/**
 * The stops of a walk downstream. The first are the ports'.
 */
down: Array<Stop>,
/**
 * The first are the columns'.
 */
values: Array<Value>,
/**
 * For each port, the statements that fail without it.
 */
breaks: Array<Array<Break>>,
/**
 * If it is a view, the statements that fail for as long as it does.
 */
failingWithIt?: Array<Break>,
/**
 * The statements that read it and may use any column, since their code could not be read.
 */
unreadReaders?: Array<Break>,
/**
 * The positions of the diagnostics that could hide a path into it.
 */
upstreamDiagnostics: Array<number>,
/**
 * The positions of the diagnostics that could hide a path from it.
 */
downstreamDiagnostics: Array<number>, };

export type Column = { name: string,
/**
 * What it stands for, if it is not a column of the table's own.
 */
marker?: Marker, dataType?: string, description?: string, tags?: Array<string>,
/**
 * The key that it is declared or tested to be.
 */
key?: KeyMark,
/**
 * The tests that read it.
 */
tests?: Array<Test>, fields?: Array<Field>,
/**
 * The logged queries that read it, in a graph with query history.
 */
usage?: Usage, };

/**
 * A part of a column that an edge reads or writes, or that has a tag.
 */
export type Field = {
/**
 * Its column's name, and then its path.
 */
name: string, tags: Array<string>, sources: Array<FieldEnd>, readers: Array<FieldEnd>, };

/**
 * The other end of a field's edge.
 */
export type FieldEnd = { table: number, column: string,
/**
 * The column's name, and then its own field's path if it has one.
 */
name: string, };

export type Marker = "star" | "deletion";

/**
 * A column that is several of these is shown as the first.
 */
export type KeyMark = "primary" | "foreign" | "unique";

export type Test = {
/**
 * It differs for each test of the graph.
 */
id: number, name: string, };

/**
 * A port in one of its states.
 */
export type Stop = { port: number, hops: Array<Hop>, };

/**
 * A step of a walk.
 */
export type Hop = { table: number,
/**
 * A position among that table's stops.
 */
stop: number,
/**
 * A position among the header's looks.
 */
look: number, };

/**
 * A formula or a part of one, which other formulas share.
 */
export type Value = {
/**
 * A position among its table's columns.
 */
column: number, job?: number, role: ValueRole,
/**
 * The name of a step.
 */
step?: string,
/**
 * Whether it needs no brackets as an operand.
 */
isAtom: boolean, isSource: boolean,
/**
 * Whether all that is known of it is what it is computed from, so that it is written `?(…)`.
 */
isOpaque: boolean, pieces: Array<Piece>, notes: Array<string>, };

export type ValueRole = "column" | "definition" | "step";

/**
 * SQL, or another value.
 */
export type Piece = string | Reference;

export type Reference = { table: number,
/**
 * A position among that table's values.
 */
value: number, form: ReferenceForm,
/**
 * Which use of its table a repeat is, from 2.
 */
ordinal?: number, };

export type ReferenceForm = "operand" | "enclosed" | "repeat" | "unwritten";

/**
 * A statement that fails without a table or a column.
 */
export type Break = {
/**
 * The id of what it writes.
 */
output: string,
/**
 * The position of that, unless it is no table.
 */
table?: number, job?: number,
/**
 * The position of the view that it defines, if it does.
 */
view?: number,
/**
 * How it uses the table or the column.
 */
uses: Array<string>, line?: number, };

/**
 * A job's line of the data.
 */
export type JobDetails = { joins: Array<string>, filters: Array<string>, grouping: Array<string>, sql: Array<Excerpt>, };

/**
 * A statement's SQL.
 */
export type Excerpt = {
/**
 * The id of the table that it writes.
 */
table: string,
/**
 * The number of its first line in its file.
 */
line: number, text: string,
/**
 * How many more lines the statement has.
 */
omitted: number,
/**
 * For each column that it writes, the lines of `text` that compute or carry it, from 0.
 */
columns: { [key in string]: Array<number> },
/**
 * The lines that join, filter or group.
 */
rows: Array<number>, };

export type Ontology = { entities: Array<Entity>, relationships: Array<Relationship>, measures: Array<Measure>, terms: Array<Term>, rules: Array<Rule>, };

export type ColumnName = { table: string, column: string, };

export type Evidence = { detail: string, };

export type Term = { name: string, definition?: string, status: string, approved?: string, owner?: Owner, grain?: string, unit?: string, currency?: string, synonyms: Array<string>, filters: Array<string>, exceptions: Array<string>, };

export type Owner = { name: string, role?: string, };

export type Entity = { name: string, confidence: string, keys: Array<EntityKey>, relations: Array<string>, term?: Term, };

export type EntityKey = { table: string, column: string, unique: boolean, evidence: Array<Evidence>, };

export type Relationship = { from_entity?: string, to_entity: string, from: ColumnName, to: ColumnName, cardinality?: string, tested: boolean, confidence: string, evidence: Array<Evidence>, };

export type Measure = { name: string, entity?: string, columns: Array<ColumnName>, formula?: string, unsafe?: Fault, confidence: string, term: Term, };

/**
 * Why a measure's formula may not give its value.
 */
export type Fault = { rule: string,
/**
 * What the rule is about.
 */
meaning: string, reason: string, file?: string, line?: number, };

export type Rule = { name: string, violations: Array<Violation>, };

export type Violation = { message: string, file?: string, line?: number, };

export type Changes = {
/**
 * Those that fail a build come first, and then the other breaking ones.
 */
findings: Array<Finding>,
/**
 * The ids of the tables that are still read, and that nothing builds any longer.
 */
removedTables: Array<string>, reached: Reached, notes: Array<string>, };

/**
 * What the changes reach: tables by their ids, nearest first, and the rest by name.
 */
export type Reached = { tables: Array<string>, tests: Array<string>, exposures: Array<string>, owners: Array<string>, };

export type Finding = { change: Change,
/**
 * Its kind, as a report says it.
 */
words: string, level: Level,
/**
 * Whether a rename that is listed says it already.
 */
isPartOfRename: boolean, table?: string, column?: string,
/**
 * The table and the column that a changed edge reads.
 */
source?: ColumnName, detail: string | null, old: string | null, new: string | null,
/**
 * The tables whose statements named a removed column.
 */
namedBy: Array<string>, file: string | null, line: number | null, };

export type Change = "added" | "removed" | "changed";

export type Level = "failsBuild" | "breaking" | "notBreaking";
