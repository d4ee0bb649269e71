CREATE TABLE vitals_meta (version INTEGER NOT NULL, key_fingerprint TEXT NOT NULL, instance_id TEXT NOT NULL);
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
  CREATE TABLE vitals_workloads (name TEXT NOT NULL PRIMARY KEY, completed_at INTEGER NOT NULL) WITHOUT ROWID;
ALTER TABLE vitals_sessions ADD COLUMN whose TEXT NOT NULL DEFAULT '';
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
  CREATE TABLE vitals_run_days (began_at INTEGER PRIMARY KEY, claim TEXT NOT NULL, kinds TEXT NOT NULL);
INSERT INTO vitals_meta (version,key_fingerprint,instance_id) VALUES (2,'84c2db8b199f9fc772e066acb33dc135','7351b4b8-5e68-4c53-a1d8-5ad59be7d300');
INSERT INTO vitals_sessions (id,wake_at,tier,urgency,since,gauge,listed,behind,refused,evidence_count,recent_evidence,body,whose) VALUES ('e1168b460df731d7ba883024a54efccd',1796252400293,2,7,1796079600293,'',1,0,0,12,'{"at":1796079600290,"turn":1,"kind":"run_exited","result":"0"}
{"at":1796079600293,"turn":1,"kind":"check","name":"tests","result":"passed"}
{"at":1796079600293,"turn":1,"kind":"transition","name":"complete","result":"verified"}
{"at":1796079600293,"turn":1,"kind":"delivery","name":"healthy"}
','{"format":2,"id":"e1168b460df731d7ba883024a54efccd","revision":8,"status":{"state":"complete","reason":"verified","since":1796079600293,"signals":[],"delivery":"healthy","attended":false,"labels":{"workload":"tail, stored"},"inGauges":false},"firstSeenAt":1796079600237,"lastSeenAt":1796079600293,"steppedAt":1796126400118,"sender":{},"attempts":[{"number":1,"startedAt":1796079600237,"aliveAt":1796079600286,"progressAt":1796079600283,"turns":[{"number":1,"startedAt":1796079600241,"costUsd":0.25,"hooked":true,"unloggedPrompts":1,"promptHooks":"passed","end":{"how":"finished","byHook":true,"at":1796079600283,"confirmed":true},"unloggedStops":1,"stoppedAt":1796079600283,"sealed":true}],"main":{"progressAt":1796079600283,"recentInputs":[],"recentChanges":[],"failuresInARow":0},"subagents":[],"obligations":[],"deniedTools":[],"usage":{"models":[{"model":"claude-test","requests":1,"durationMs":1500,"costUsd":0.25,"input":10,"output":0,"cacheRead":0,"cacheCreation":0}],"contextTokens":10,"series":[],"fromEvents":true},"hooks":{"shared":[],"unlogged":{"PreToolUse":0,"PermissionRequest":0},"lastAt":1796079600286},"closed":[],"undecidedTools":[],"registered":true,"run":{"state":"complete","reason":"verified","began":1796079600237,"endedAt":1796079600286,"exitCode":0,"attended":false,"labels":{"workload":"tail, stored"},"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-11-30T23:00:00.293Z","digest":null}],"spent":10.25,"bearing":"passed"},"logs":{"ranges":[],"firstAt":1796079600275,"earliest":1796079600275,"latest":1796079600275,"lastAt":1796079600275,"delayMs":2,"firstDelayMs":2,"unnumbered":["api_request@1796079600275"],"arrivedAt":1796079600277},"exit":{"at":1796079600286,"code":0,"left":false,"byHook":true,"leftWork":false},"finished":true}],"turnCount":1,"checks":[{"name":"tests","declaredAt":1796079600237,"result":{"exitCode":0,"at":1796079600293}}],"earlierUsage":[],"spending":[{"at":1796079600277,"costUsd":0.25}],"timing":{"toolMs":0,"waitMs":0,"slowestTools":[]},"lastHooks":[{"key":"{\"source\":\"hook\",\"kind\":\"session_end\",\"left\":false}","at":1796079600286}],"workAt":1796079600241,"run":{"labels":{"workload":"tail, stored"},"expireAfterMs":172800000},"outbound":{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":7,"gapEnd":0}}','{"workload":"tail, stored"}');
INSERT INTO vitals_sessions (id,wake_at,tier,urgency,since,gauge,listed,behind,refused,evidence_count,recent_evidence,body,whose) VALUES ('20dff6052a75569a7fb39f940c66b9f8',1796126403015,0,7,1796126402021,'{"state":"complete","attended":false,"delivery":"healthy","signals":[],"spare":true}',1,0,0,12,'{"at":1796126402018,"turn":1,"kind":"run_exited","result":"0"}
{"at":1796126402021,"turn":1,"kind":"check","name":"tests","result":"passed"}
{"at":1796126402021,"turn":1,"kind":"transition","name":"complete","result":"verified"}
{"at":1796126402021,"turn":1,"kind":"delivery","name":"healthy"}
','{"format":2,"id":"20dff6052a75569a7fb39f940c66b9f8","revision":7,"status":{"state":"complete","reason":"verified","since":1796126402021,"signals":[],"delivery":"healthy","attended":false,"labels":{"workload":"whole, stored"},"inGauges":true},"firstSeenAt":1796126402002,"lastSeenAt":1796126402021,"steppedAt":1796126402021,"sender":{},"attempts":[{"number":1,"startedAt":1796126402002,"aliveAt":1796126402015,"progressAt":1796126402012,"turns":[{"number":1,"startedAt":1796126402006,"costUsd":0.25,"hooked":true,"unloggedPrompts":1,"promptHooks":"passed","end":{"how":"finished","byHook":true,"at":1796126402012,"confirmed":true},"unloggedStops":1,"stoppedAt":1796126402012,"sealed":true}],"main":{"progressAt":1796126402012,"recentInputs":[],"recentChanges":[],"failuresInARow":0},"subagents":[],"obligations":[],"deniedTools":[],"usage":{"models":[{"model":"claude-test","requests":1,"durationMs":1500,"costUsd":0.25,"input":10,"output":0,"cacheRead":0,"cacheCreation":0}],"contextTokens":10,"series":[],"fromEvents":true},"hooks":{"shared":[],"unlogged":{"PreToolUse":0,"PermissionRequest":0},"lastAt":1796126402015},"closed":[],"undecidedTools":[],"registered":true,"run":{"state":"complete","reason":"verified","began":1796126402002,"endedAt":1796126402015,"exitCode":0,"attended":false,"labels":{"workload":"whole, stored"},"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-12-01T12:00:02.021Z","digest":null}],"spent":10.25,"bearing":"passed"},"logs":{"ranges":[],"firstAt":1796126402008,"earliest":1796126402008,"latest":1796126402008,"lastAt":1796126402008,"delayMs":1,"firstDelayMs":1,"unnumbered":["api_request@1796126402008"],"arrivedAt":1796126402009},"exit":{"at":1796126402015,"code":0,"left":false,"byHook":true,"leftWork":false},"finished":true}],"turnCount":1,"checks":[{"name":"tests","declaredAt":1796126402002,"result":{"exitCode":0,"at":1796126402021}}],"earlierUsage":[],"spending":[{"at":1796126402009,"costUsd":0.25}],"timing":{"toolMs":0,"waitMs":0,"slowestTools":[]},"lastHooks":[{"key":"{\"source\":\"hook\",\"kind\":\"session_end\",\"left\":false}","at":1796126402015}],"workAt":1796126402006,"run":{"labels":{"workload":"whole, stored"}},"outbound":{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":7,"gapEnd":1796126400118}}','{"workload":"whole, stored"}');
INSERT INTO vitals_evidence (session,slot,number,lines) VALUES ('e1168b460df731d7ba883024a54efccd',1,1,'{"at":1796079600237,"kind":"run_registered"}
{"at":1796079600237,"kind":"transition","name":"idle","result":"new"}
{"at":1796079600241,"turn":1,"kind":"turn_started"}
{"at":1796079600241,"turn":1,"kind":"transition","name":"working","result":"model"}
{"at":1796079600275,"turn":1,"kind":"model_request","name":"claude-test","result":"main","duration_ms":1500,"cost_usd":0.25}
{"at":1796079600283,"turn":1,"kind":"turn_ended","result":"finished","duration_ms":42}
{"at":1796079600283,"turn":1,"kind":"transition","name":"outcome_unknown","result":"pending"}
{"at":1796079600286,"turn":1,"kind":"session_ended"}
');
INSERT INTO vitals_evidence (session,slot,number,lines) VALUES ('20dff6052a75569a7fb39f940c66b9f8',1,1,'{"at":1796126402002,"kind":"run_registered"}
{"at":1796126402002,"kind":"transition","name":"idle","result":"new"}
{"at":1796126402006,"turn":1,"kind":"turn_started"}
{"at":1796126402006,"turn":1,"kind":"transition","name":"working","result":"model"}
{"at":1796126402008,"turn":1,"kind":"model_request","name":"claude-test","result":"main","duration_ms":1500,"cost_usd":0.25}
{"at":1796126402012,"turn":1,"kind":"turn_ended","result":"finished","duration_ms":6}
{"at":1796126402012,"turn":1,"kind":"transition","name":"outcome_unknown","result":"pending"}
{"at":1796126402015,"turn":1,"kind":"session_ended"}
');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (5,'relay',null,1796079600255,349,'{"sealed":"UjRgEm-bDJe7m4Zmdsat-43v0RMSLaLLQ3znuK1o2Phsh6jm-_QVmw","number":3,"at":1796079600255,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"log","sentAt":1796079600251,"kind":"api_request","costUsd":0.25,"tokens":{"input":10,"output":0,"cacheRead":0,"cacheCreation":0},"model":"claude-test","durationMs":1500,"thread":"main"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (6,'relay',null,1796079600261,184,'{"sealed":"UjRgEm-bDJe7m4Zmdsat-43v0RMSLaLLQ3znuK1o2Phsh6jm-_QVmw","number":4,"at":1796079600260,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"stop"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (7,'relay',null,1796079600265,204,'{"sealed":"UjRgEm-bDJe7m4Zmdsat-43v0RMSLaLLQ3znuK1o2Phsh6jm-_QVmw","number":5,"at":1796079600264,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"session_end","left":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (8,'relay',null,1796079600269,200,'{"sealed":"UjRgEm-bDJe7m4Zmdsat-43v0RMSLaLLQ3znuK1o2Phsh6jm-_QVmw","number":6,"at":1796079600268,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_exit","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (9,'relay',null,1796079600273,215,'{"sealed":"UjRgEm-bDJe7m4Zmdsat-43v0RMSLaLLQ3znuK1o2Phsh6jm-_QVmw","number":7,"at":1796079600273,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"outcome","check":"tests","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (10,'relay',null,1796079600277,347,'{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":3,"at":1796079600277,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"log","sentAt":1796079600275,"kind":"api_request","costUsd":0.25,"tokens":{"input":10,"output":0,"cacheRead":0,"cacheCreation":0},"model":"claude-test","durationMs":1500,"thread":"main"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (11,'relay',null,1796079600283,182,'{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":4,"at":1796079600283,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"stop"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (12,'relay',null,1796079600287,202,'{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":5,"at":1796079600286,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"session_end","left":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (13,'relay',null,1796079600290,198,'{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":6,"at":1796079600290,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_exit","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (14,'relay',null,1796079600294,213,'{"sealed":"_WRffwS63cgAD8AfJ2pVKByVVSSOu1DK8SgIVEOyFc-hbrBUuMmx","number":7,"at":1796079600293,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"outcome","check":"tests","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (15,'relay',null,1796079600297,279,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":1,"at":1796079600296,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_registered","run":{"labels":{"workload":"whole, expired"}},"checks":["tests"],"newAttempt":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (16,'relay',null,1796079600299,187,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":2,"at":1796079600299,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"prompt"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (17,'relay',null,1796079600302,350,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":3,"at":1796079600302,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"log","sentAt":1796079600301,"kind":"api_request","costUsd":0.25,"tokens":{"input":10,"output":0,"cacheRead":0,"cacheCreation":0},"model":"claude-test","durationMs":1500,"thread":"main"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (18,'relay',null,1796079600305,185,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":4,"at":1796079600305,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"stop"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (19,'relay',null,1796079600308,205,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":5,"at":1796079600307,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"session_end","left":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (20,'relay',null,1796079600310,201,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":6,"at":1796079600310,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_exit","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (21,'relay',null,1796079600312,216,'{"sealed":"Z8d9Z0BCo4fIflRZ2kLabABiZcMaAabP8lSux7mbcfH8wYy2jMrmQ7E","number":7,"at":1796079600312,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"outcome","check":"tests","exitCode":1}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (22,'relay',null,1796126402003,277,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":1,"at":1796126402002,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_registered","run":{"labels":{"workload":"whole, stored"}},"checks":["tests"],"newAttempt":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (23,'relay',null,1796126402006,186,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":2,"at":1796126402006,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"prompt"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (24,'relay',null,1796126402010,349,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":3,"at":1796126402009,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"log","sentAt":1796126402008,"kind":"api_request","costUsd":0.25,"tokens":{"input":10,"output":0,"cacheRead":0,"cacheCreation":0},"model":"claude-test","durationMs":1500,"thread":"main"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (25,'relay',null,1796126402012,184,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":4,"at":1796126402012,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"stop"}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (26,'relay',null,1796126402015,204,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":5,"at":1796126402015,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"hook","kind":"session_end","left":false}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (27,'relay',null,1796126402018,200,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":6,"at":1796126402018,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"run_exit","exitCode":0}]}');
INSERT INTO vitals_outbox (id,queue,session,queued_at,bytes,body) VALUES (28,'relay',null,1796126402021,215,'{"sealed":"KBXZHBzQS-O55lh9PdvpgCKfPu_pLZtqnOe-4vaHRVkMcWd0kVFCKQ","number":7,"at":1796126402021,"gaps":[],"events":[{"source":"note","kind":"sender"},{"source":"run","kind":"outcome","check":"tests","exitCode":0}]}');
INSERT INTO vitals_runs (started_at,session,attempt,heard_at,state,version,whose,facts,models,body) VALUES (1796079600219,'f0945ba3a099c55a44b66f24ad6df5db',1,1796079600273,7,'null','{"workload":"tail, expired"}','[0.25,45,0.25]','["claude-test"]','{"ended_at":"2026-11-30T23:00:00.264Z","state":"complete","reason":"verified","attended":false,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-11-30T23:00:00.273Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}}');
INSERT INTO vitals_runs (started_at,session,attempt,heard_at,state,version,whose,facts,models,body) VALUES (1796079600237,'e1168b460df731d7ba883024a54efccd',1,1796079600293,7,'null','{"workload":"tail, stored"}','[0.25,49,0.25]','["claude-test"]','{"ended_at":"2026-11-30T23:00:00.286Z","state":"complete","reason":"verified","attended":false,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-11-30T23:00:00.293Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}}');
INSERT INTO vitals_runs (started_at,session,attempt,heard_at,state,version,whose,facts,models,body) VALUES (1796079600296,'8b718a6764e64f0fd640134c91706094',1,1796079600312,6,'null','{"workload":"whole, expired"}','[0.25,11,0.25]','["claude-test"]','{"ended_at":"2026-11-30T23:00:00.307Z","state":"outcome_missing","reason":"check_failed","attended":false,"exit_code":0,"checks":[{"name":"tests","status":"failed","exit_code":1,"at":"2026-11-30T23:00:00.312Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}}');
INSERT INTO vitals_runs (started_at,session,attempt,heard_at,state,version,whose,facts,models,body) VALUES (1796126402002,'20dff6052a75569a7fb39f940c66b9f8',1,1796126402021,7,'null','{"workload":"whole, stored"}','[0.25,13,0.25]','["claude-test"]','{"ended_at":"2026-12-01T12:00:02.015Z","state":"complete","reason":"verified","attended":false,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-12-01T12:00:02.021Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}}');
INSERT INTO vitals_workloads (name,completed_at,rank,body) VALUES ('"tail, expired"',1796079600273,1796079600273,'{"lastRun":{"id":"f0945ba3a099c55a44b66f24ad6df5db","attempt":1,"started_at":"2026-11-30T23:00:00.219Z","ended_at":"2026-11-30T23:00:00.264Z","state":"complete","reason":"verified","attended":false,"owner":null,"labels":{"workload":"tail, expired"},"claude_code_version":null,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-11-30T23:00:00.273Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}},"marks":[],"failures":0,"passedAt":1796079600273,"clearedAtS":1796079600}');
INSERT INTO vitals_workloads (name,completed_at,rank,body) VALUES ('"tail, stored"',1796079600293,1796079600294,'{"lastRun":{"id":"e1168b460df731d7ba883024a54efccd","attempt":1,"started_at":"2026-11-30T23:00:00.237Z","ended_at":"2026-11-30T23:00:00.286Z","state":"complete","reason":"verified","attended":false,"owner":null,"labels":{"workload":"tail, stored"},"claude_code_version":null,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-11-30T23:00:00.293Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}},"marks":[],"failures":0,"passedAt":1796079600293,"clearedAtS":1796079600}');
INSERT INTO vitals_workloads (name,completed_at,rank,body) VALUES ('"whole, expired"',0,1796079600312,'{"lastRun":{"id":"8b718a6764e64f0fd640134c91706094","attempt":1,"started_at":"2026-11-30T23:00:00.296Z","ended_at":"2026-11-30T23:00:00.307Z","state":"outcome_missing","reason":"check_failed","attended":false,"owner":null,"labels":{"workload":"whole, expired"},"claude_code_version":null,"exit_code":0,"checks":[{"name":"tests","status":"failed","exit_code":1,"at":"2026-11-30T23:00:00.312Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}},"marks":[{"id":"8b718a6764e64f0fd640134c91706094","attempt":1,"state":"outcome_missing","bearing":"trouble","heardAt":1796079600312,"startedAt":1796079600296}],"failures":1,"incident":{"state":"outcome_missing","reason":"check_failed","id":"8b718a6764e64f0fd640134c91706094","whose":{"owner":null,"labels":{"workload":"whole, expired"}},"atS":1796079600}}');
INSERT INTO vitals_workloads (name,completed_at,rank,body) VALUES ('"whole, stored"',1796126402021,1796126402021,'{"lastRun":{"id":"20dff6052a75569a7fb39f940c66b9f8","attempt":1,"started_at":"2026-12-01T12:00:02.002Z","ended_at":"2026-12-01T12:00:02.015Z","state":"complete","reason":"verified","attended":false,"owner":null,"labels":{"workload":"whole, stored"},"claude_code_version":null,"exit_code":0,"checks":[{"name":"tests","status":"passed","exit_code":0,"at":"2026-12-01T12:00:02.021Z","digest":null}],"usage":{"cost_usd":0.25,"cache_hit_ratio":0,"tokens":{"input":10,"output":0,"cache_read":0,"cache_creation":0}}},"marks":[],"failures":0,"passedAt":1796126402021,"clearedAtS":1796126402}');
