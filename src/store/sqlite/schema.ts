/** A database's version is how many of these it has run. Never edit a released migration: append another. */
export const MIGRATIONS = [
  `CREATE TABLE vitals_meta (version INTEGER NOT NULL, key_fingerprint TEXT NOT NULL, instance_id TEXT NOT NULL);
  CREATE TABLE vitals_pulse (beat_at INTEGER, gaps TEXT NOT NULL, edition TEXT);
  INSERT INTO vitals_pulse VALUES (NULL, '[]', NULL);

  CREATE TABLE vitals_sessions (
    id TEXT NOT NULL PRIMARY KEY,
    wake_at INTEGER NOT NULL,
    tier INTEGER NOT NULL,
    urgency INTEGER NOT NULL,
    since INTEGER NOT NULL,
    gauge TEXT NOT NULL,
    listed INTEGER NOT NULL,
    behind INTEGER NOT NULL,
    refused INTEGER NOT NULL DEFAULT 0,
    evidence_count INTEGER NOT NULL,
    recent_evidence TEXT NOT NULL,
    body TEXT NOT NULL
  );
  CREATE INDEX vitals_sessions_due ON vitals_sessions (wake_at);
  CREATE INDEX vitals_sessions_gauged ON vitals_sessions (tier, urgency, since, id, gauge);
  CREATE INDEX vitals_sessions_listed ON vitals_sessions (urgency, since, id) WHERE listed = 1;
  CREATE INDEX vitals_sessions_ended ON vitals_sessions (tier, urgency DESC, since) WHERE tier = 2;
  CREATE INDEX vitals_sessions_troubled ON vitals_sessions (id) WHERE behind + refused > 0;

  CREATE TABLE vitals_evidence (
    session TEXT NOT NULL,
    slot INTEGER NOT NULL,
    number INTEGER NOT NULL,
    lines TEXT NOT NULL,
    PRIMARY KEY (session, slot)
  );

  CREATE TABLE vitals_outbox (
    id INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    session TEXT,
    queued_at INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    body TEXT NOT NULL
  );
  CREATE INDEX vitals_outbox_queue ON vitals_outbox (queue, id, bytes, session, queued_at);
  CREATE INDEX vitals_outbox_session ON vitals_outbox (session) WHERE session IS NOT NULL;

  CREATE TABLE vitals_forward_keys (number INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, seen_at INTEGER NOT NULL);
  CREATE TABLE vitals_workloads (name TEXT NOT NULL PRIMARY KEY, completed_at INTEGER NOT NULL) WITHOUT ROWID;`,
  // The first sweep of the sessions fills `whose` and the history.
  `ALTER TABLE vitals_sessions ADD COLUMN whose TEXT NOT NULL DEFAULT '';
  ALTER TABLE vitals_workloads ADD COLUMN rank INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE vitals_workloads ADD COLUMN body TEXT NOT NULL DEFAULT '{}';
  UPDATE vitals_workloads SET rank = completed_at;
  CREATE INDEX vitals_workloads_ranked ON vitals_workloads (rank DESC, name);

  CREATE TABLE vitals_runs (
    started_at INTEGER NOT NULL,
    session TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    heard_at INTEGER NOT NULL,
    state INTEGER NOT NULL,
    version TEXT NOT NULL,
    whose TEXT NOT NULL,
    facts TEXT NOT NULL,
    models TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (started_at, session, attempt)
  );
  CREATE INDEX vitals_runs_filtered ON vitals_runs (started_at, whose, state, version);
  CREATE TABLE vitals_run_days (began_at INTEGER PRIMARY KEY, claim TEXT NOT NULL, kinds TEXT NOT NULL);`,
  'CREATE TABLE vitals_retention (name TEXT NOT NULL PRIMARY KEY, value INTEGER NOT NULL);',
  // Every workload is due at once, and so is written in the new format.
  `ALTER TABLE vitals_workloads ADD COLUMN wake_at INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE vitals_workloads ADD COLUMN has_checks INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE vitals_workloads ADD COLUMN changes INTEGER NOT NULL DEFAULT 0;
  CREATE INDEX vitals_workloads_due ON vitals_workloads (wake_at, has_checks, changes);

  CREATE TABLE vitals_timelines (
    session TEXT NOT NULL PRIMARY KEY,
    heard_at INTEGER NOT NULL,
    whose TEXT NOT NULL,
    evidence_count INTEGER NOT NULL,
    body TEXT NOT NULL,
    evidence TEXT NOT NULL,
    troubled INTEGER NOT NULL
  );
  CREATE INDEX vitals_timelines_heard ON vitals_timelines (troubled, heard_at);

  DROP TABLE vitals_run_days;
  DROP INDEX vitals_runs_filtered;
  ALTER TABLE vitals_runs RENAME TO vitals_runs_before;
  CREATE TABLE vitals_runs (
    started_at INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    whose INTEGER NOT NULL,
    result INTEGER NOT NULL,
    state INTEGER NOT NULL,
    reason TEXT NOT NULL,
    signals INTEGER NOT NULL,
    session TEXT NOT NULL,
    attempt INTEGER NOT NULL,
    heard_at INTEGER NOT NULL,
    job TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (session, attempt, started_at)
  );
  CREATE INDEX vitals_runs_listed ON vitals_runs (started_at, session, attempt, slot, whose, result, state, reason, signals);
  CREATE INDEX vitals_runs_job ON vitals_runs (job);

  CREATE TABLE vitals_run_figures (
    part INTEGER NOT NULL,
    day INTEGER NOT NULL,
    whose INTEGER NOT NULL,
    name TEXT NOT NULL,
    result INTEGER NOT NULL,
    state INTEGER NOT NULL,
    reason TEXT NOT NULL,
    signals INTEGER NOT NULL,
    started_at INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    cost_usd REAL,
    duration_ms INTEGER,
    model_ms INTEGER NOT NULL,
    tool_ms INTEGER NOT NULL,
    wait_ms INTEGER NOT NULL,
    calls INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    PRIMARY KEY (part, day, whose, name, result, state, reason, signals, started_at, slot)
  ) WITHOUT ROWID;
  CREATE INDEX vitals_run_figures_run ON vitals_run_figures (started_at, slot);

  CREATE TABLE vitals_run_tags (
    day INTEGER NOT NULL,
    name TEXT NOT NULL,
    whose INTEGER NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (day, name, whose)
  ) WITHOUT ROWID;

  ALTER TABLE vitals_pulse ADD COLUMN relay TEXT NOT NULL DEFAULT '';`,
];
