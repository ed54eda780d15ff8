-- Times are microseconds since 1970. A key is 16 bytes of a digest of a name, and `space` is that of a namespace.
create table colline_settings (name bytea primary key, value bytea not null);

-- An event's digest decides its time, so this key drops repeats, and new rows go at the end of its index.
create table colline_events (
  time bigint, digest bytea, space bytea not null, run bytea not null, body bytea not null,
  primary key (time, digest)
);

-- The rest is derived. Each `state` is JSON, and the columns before it repeat what queries need of it.
create table colline_jobs (
  key bytea primary key, space bytea not null, namespace bytea not null, folded bytea not null,
  created bigint not null, updated bigint not null, state bytea not null
);
create index colline_jobs_by_name on colline_jobs (space, folded, key);

create table colline_datasets (
  key bytea primary key, space bytea not null, namespace bytea not null, folded bytea not null,
  created bigint not null, updated bigint not null, state bytea not null
);
create index colline_datasets_by_name on colline_datasets (space, folded, key);

create table colline_runs (
  id bytea, job bytea, updated bigint not null, state bytea not null,
  primary key (id, job)
);

-- A job's runs, apart from their facets, so that listing them reads one page.
create table colline_history (
  job bytea, created bigint, id bytea, updated bigint not null, phase bigint not null, started bigint, ended bigint,
  primary key (job, created, id)
) without rowid;

-- A slot's owner is its job or, if it has none, itself.
create table colline_slots (key bytea primary key, owner bytea not null, updated bigint not null, state bytea not null);
create index colline_slots_by_owner on colline_slots (owner);

create table colline_links (
  dataset bytea, is_output bigint, slot bytea, owner bytea not null,
  primary key (dataset, is_output, slot)
) without rowid;

-- Each is here in both directions, and `giver` is the dataset whose facet has it.
create table colline_symlinks (
  dataset bytea, other bytea, giver bytea,
  primary key (dataset, other, giver)
) without rowid;

-- One for each run that completed a write.
create table colline_versions (
  dataset bytea, time bigint, run bytea, job bytea,
  primary key (dataset, time, run, job)
) without rowid;
