/** A database's version is how many of these it has run. Never edit a released migration: append another. */
export const MIGRATIONS = [
  `CREATE TABLE vitals_meta (version integer NOT NULL, key_fingerprint text NOT NULL, instance_id text NOT NULL);
  CREATE TABLE vitals_pulse (beat_at float8, interrupted boolean NOT NULL, gaps text NOT NULL, edition text);
  INSERT INTO vitals_pulse VALUES (NULL, false, '[]', NULL);

  -- The defaults make the empty row that holds a new session's lock. None is ever committed.
  -- Half-empty pages and uncompressed rows let most updates stay on their page and leave the indexes alone.
  CREATE TABLE vitals_sessions (
    id text COLLATE "C" PRIMARY KEY,
    wake_at float8 NOT NULL DEFAULT 'Infinity',
    tier smallint NOT NULL DEFAULT 3,
    urgency smallint NOT NULL DEFAULT 0,
    since float8 NOT NULL DEFAULT 0,
    gauge text COLLATE "C" NOT NULL DEFAULT '',
    listed smallint NOT NULL DEFAULT 0,
    behind smallint NOT NULL DEFAULT 0,
    refused smallint NOT NULL DEFAULT 0,
    evidence_count integer NOT NULL DEFAULT 0,
    recent_evidence text NOT NULL DEFAULT '',
    body text NOT NULL DEFAULT ''
  ) WITH (fillfactor = 50, toast_tuple_target = 8160);
  CREATE INDEX vitals_sessions_due ON vitals_sessions (wake_at);
  CREATE INDEX vitals_sessions_gauged ON vitals_sessions (tier, urgency, since, id);
  CREATE INDEX vitals_sessions_listed ON vitals_sessions (urgency, since, id) WHERE listed = 1;
  CREATE INDEX vitals_sessions_ended ON vitals_sessions (tier, urgency DESC, since) WHERE tier = 2;
  CREATE INDEX vitals_sessions_troubled ON vitals_sessions (id) WHERE behind + refused > 0;

  CREATE TABLE vitals_evidence (
    session text COLLATE "C",
    slot smallint,
    number integer NOT NULL,
    lines text NOT NULL,
    PRIMARY KEY (session, slot)
  ) WITH (toast_tuple_target = 8160);

  CREATE TABLE vitals_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    queue text COLLATE "C" NOT NULL,
    session text COLLATE "C",
    queued_at float8 NOT NULL,
    bytes integer NOT NULL,
    body text NOT NULL
  );
  CREATE INDEX vitals_outbox_queue ON vitals_outbox (queue, id) INCLUDE (bytes);
  CREATE INDEX vitals_outbox_session ON vitals_outbox (session, id) WHERE session IS NOT NULL;

  CREATE TABLE vitals_forward_keys (
    number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL UNIQUE,
    seen_at float8 NOT NULL
  );
  CREATE TABLE vitals_workloads (name text COLLATE "C" PRIMARY KEY, completed_at float8 NOT NULL);`,
  // The first sweep of the sessions fills `whose` and the history.
  `ALTER TABLE vitals_sessions ADD COLUMN whose text NOT NULL DEFAULT '';
  ALTER TABLE vitals_workloads ADD COLUMN rank float8 NOT NULL DEFAULT 0, ADD COLUMN body text NOT NULL DEFAULT '{}';
  UPDATE vitals_workloads SET rank = completed_at;

  CREATE TABLE vitals_runs (
    started_at float8,
    session text COLLATE "C",
    attempt integer,
    heard_at float8 NOT NULL,
    state smallint NOT NULL,
    version text COLLATE "C" NOT NULL,
    whose text COLLATE "C" NOT NULL,
    facts text NOT NULL,
    models text NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (started_at, session, attempt)
  );
  CREATE TABLE vitals_run_days (began_at float8 PRIMARY KEY, claim text NOT NULL, kinds text NOT NULL);`,
  'CREATE TABLE vitals_retention (name text PRIMARY KEY, value float8 NOT NULL);',
  // Every workload is due at once, and so is written in the new format.
  `ALTER TABLE vitals_workloads ADD COLUMN wake_at float8 NOT NULL DEFAULT 0;
  ALTER TABLE vitals_workloads ADD COLUMN has_checks integer NOT NULL DEFAULT 0;
  ALTER TABLE vitals_workloads ADD COLUMN changes integer NOT NULL DEFAULT 0;
  CREATE INDEX vitals_workloads_due ON vitals_workloads (wake_at, has_checks, changes);

  CREATE TABLE vitals_timelines (
    session text COLLATE "C" PRIMARY KEY,
    heard_at float8 NOT NULL,
    whose text NOT NULL,
    evidence_count integer NOT NULL,
    body text NOT NULL,
    evidence text NOT NULL,
    troubled integer NOT NULL
  );
  CREATE INDEX vitals_timelines_heard ON vitals_timelines (troubled, heard_at);

  DROP TABLE vitals_run_days;
  ALTER TABLE vitals_runs RENAME TO vitals_runs_before;
  CREATE TABLE vitals_runs (
    started_at float8,
    slot integer NOT NULL,
    whose bigint NOT NULL,
    result integer NOT NULL,
    state integer NOT NULL,
    reason text COLLATE "C" NOT NULL,
    signals integer NOT NULL,
    session text COLLATE "C",
    attempt integer,
    heard_at float8 NOT NULL,
    job text COLLATE "C" NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (session, attempt, started_at)
  );
  CREATE INDEX vitals_runs_listed ON vitals_runs (started_at, session, attempt) INCLUDE (slot, whose, result, state, reason, signals);
  CREATE INDEX vitals_runs_job ON vitals_runs (job);

  CREATE TABLE vitals_run_figures (
    started_at float8,
    whose bigint NOT NULL,
    cost_usd float8,
    duration_ms float8,
    model_ms float8 NOT NULL,
    tool_ms float8 NOT NULL,
    wait_ms float8 NOT NULL,
    slot integer,
    part integer,
    day integer NOT NULL,
    result integer NOT NULL,
    state integer NOT NULL,
    signals integer NOT NULL,
    calls integer NOT NULL,
    failures integer NOT NULL,
    name text COLLATE "C",
    reason text COLLATE "C" NOT NULL,
    PRIMARY KEY (started_at, slot, part, name)
  );
  CREATE INDEX vitals_run_figures_day ON vitals_run_figures (part, day, whose);

  CREATE TABLE vitals_run_tags (
    day integer,
    name text COLLATE "C",
    whose bigint,
    value text NOT NULL,
    PRIMARY KEY (day, name, whose)
  );`,
];
