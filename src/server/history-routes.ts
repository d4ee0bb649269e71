import type { FastifyInstance } from 'fastify';
import type { Reply } from '../model/api.js';
import { SCOPED } from './access.js';
import { filterOf, groupingOf, pageOf, type Query } from './queries.js';
import type { Services } from './services.js';

const OF_RUNS = ['since', 'until', 'version'];

export function registerHistoryRoutes(app: FastifyInstance, { settings, store }: Services): void {
  app.get<{ Querystring: Query }>('/v1/history', SCOPED, async ({ query, holder }): Promise<Reply<'history'>> => {
    return store.history({
      ...filterOf(query, settings, [...OF_RUNS, 'limit', 'cursor'], holder.labels),
      ...pageOf(query),
    });
  });

  app.get<{ Querystring: Query }>(
    '/v1/history/summary',
    SCOPED,
    async ({ query, holder }): Promise<Reply<'historySummary'>> => {
      const filter = filterOf(query, settings, [...OF_RUNS, 'by'], holder.labels);
      return { groups: await store.summarizeRuns(groupingOf(query, settings), filter) };
    },
  );
}
