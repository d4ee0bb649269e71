import type { FastifyInstance } from 'fastify';
import { timelineOfRun } from '../health/view.js';
import type { Reply } from '../model/api.js';
import { BadInput } from '../model/errors.js';
import { HASH_OR_PREFIX } from '../model/events.js';
import { isWithin } from '../model/labels.js';
import type { RunDetailView, RunFilter } from '../model/runs.js';
import { RUN_FIELDS } from '../model/runs.js';
import { SCOPED } from './access.js';
import { createQueryReader, OF_RUNS, once, oneNameOf, PAGING } from './queries.js';
import { Refusal } from './refusal.js';
import type { Path, Services } from './services.js';

function inOrder<Filter extends RunFilter>(filter: Filter): Filter {
  if ((filter.since ?? 0) > (filter.until ?? Infinity)) throw new BadInput('since must not be after until');
  return filter;
}

export function registerHistoryRoutes(app: FastifyInstance, { settings, store }: Services): void {
  const readList = createQueryReader(settings, { ...OF_RUNS, ...PAGING });
  const readSummary = createQueryReader(settings, {
    ...OF_RUNS,
    by: oneNameOf([...settings.label_names, ...RUN_FIELDS]),
  });
  const suggested = oneNameOf([...settings.label_names, 'owner', 'repository', 'version', 'model', 'tool']);
  const readValues = createQueryReader(settings, { ...OF_RUNS, by: suggested, containing: once });
  const readOne = createQueryReader(settings, { since: OF_RUNS.since });

  app.get('/v1/history', SCOPED, (request) => store.history.list(inOrder(readList(request))));

  app.get('/v1/history/summary', SCOPED, async (request): Promise<Reply<'historySummary'>> => {
    const { by, ...filter } = inOrder(readSummary(request));
    return { groups: await store.history.summarize(by, filter) };
  });

  app.get('/v1/history/values', SCOPED, async (request): Promise<Reply<'historyValues'>> => {
    const { by, containing = '', ...filter } = inOrder(readValues(request));
    if (!by) throw new BadInput('by is required');
    return { values: await store.history.values(by, containing, filter) };
  });

  app.get<Path<'id' | 'attempt'>>('/v1/history/:id/:attempt', SCOPED, async (request): Promise<RunDetailView> => {
    const { id, attempt } = request.params;
    const isWellFormed = HASH_OR_PREFIX.test(id) && /^\d{1,9}$/.test(attempt);
    const run = isWellFormed ? await store.history.one(id, Number(attempt), readOne(request).since) : undefined;
    if (!run || !isWithin(run.labels, request.holder.labels))
      throw new Refusal('not_found', 'the history has no such run; it may have been deleted');
    // The session may have expired and begun again, so either copy can be the one that holds this run.
    const copies = [await store.sessions.detail(id), await store.sessions.kept(id)];
    const timelines = copies.map((copy) => copy && timelineOfRun(run, copy));
    return { ...run, evidence: [], evidence_dropped: 0, ...timelines.find(Boolean) };
  });
}
