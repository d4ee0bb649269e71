import type { FastifyInstance } from 'fastify';
import type { Reply } from '../model/api.js';
import { filterOf, groupingOf, pageOf, type Query } from './queries.js';
import type { Services } from './services.js';

const OF_RUNS = ['since', 'until', 'version'];

export function registerHistoryRoutes(app: FastifyInstance, { settings, store }: Services): void {
  app.get<{ Querystring: Query }>('/v1/history', async ({ query }): Promise<Reply<'history'>> => {
    return store.history({ ...filterOf(query, settings, [...OF_RUNS, 'limit', 'cursor']), ...pageOf(query) });
  });

  app.get<{ Querystring: Query }>('/v1/history/summary', async ({ query }): Promise<Reply<'historySummary'>> => {
    const filter = filterOf(query, settings, [...OF_RUNS, 'by']);
    return { groups: await store.summarizeRuns(groupingOf(query, settings), filter) };
  });
}
