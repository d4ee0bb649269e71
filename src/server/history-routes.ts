import type { FastifyInstance } from 'fastify';
import type { Reply } from '../model/api.js';
import { BadInput } from '../model/errors.js';
import type { RunFilter } from '../model/runs.js';
import { SCOPED } from './access.js';
import { createQueryReader, groupingOf, OF_RUNS, PAGING } from './queries.js';
import type { Services } from './services.js';

function inOrder<Filter extends RunFilter>(filter: Filter): Filter {
  if ((filter.since ?? 0) > (filter.until ?? Infinity)) throw new BadInput('since must not be after until');
  return filter;
}

export function registerHistoryRoutes(app: FastifyInstance, { settings, store }: Services): void {
  const readList = createQueryReader(settings, { ...OF_RUNS, ...PAGING });
  const readSummary = createQueryReader(settings, { ...OF_RUNS, by: groupingOf(settings) });

  app.get('/v1/history', SCOPED, (request) => store.history.list(inOrder(readList(request))));

  app.get('/v1/history/summary', SCOPED, async (request): Promise<Reply<'historySummary'>> => {
    const { by, ...filter } = inOrder(readSummary(request));
    return { groups: await store.history.summarize(by, filter) };
  });
}
