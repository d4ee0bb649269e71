// An attempt's usage comes from request events. Metrics count only until the first such event, so nothing counts twice.

import type { EventOf, UsagePoint } from '../model/events.js';
import type { Attributes } from '../model/outbox.js';
import type { ModelUsage, Session, Spend, Usage } from '../model/session.js';
import { type AttemptStep, hasRoom, slide } from './context.js';
import { labelsOf } from './ownership.js';

const MAX_MODELS = 8;
/** The name for models and tools past the cap, so that the total stays right. */
const OTHER = 'other';
/** Five measures for each model, thread and kind of agent. */
const MAX_SERIES = 200;
/** A retry is at most a few exports old. */
const POINT_TIMES_KEPT = 4;
const BURN_BUCKETS = 10;
const SLOWEST_TOOLS_KEPT = 5;
/** More than a session uses, because all MCP tools share one name here. */
const MAX_TOOLS = 24;

const TOKEN_TYPES = { input: 'input', output: 'output', cacheRead: 'cache_read', cacheCreation: 'cache_creation' };
const MEASURES = ['costUsd', 'input', 'output', 'cacheRead', 'cacheCreation'] as const;

function noSpend(): Spend {
  return { costUsd: 0, input: 0, output: 0, cacheRead: 0, cacheCreation: 0 };
}

export function totalSpend(models: readonly ModelUsage[]): Spend {
  const total = noSpend();
  for (const model of models) for (const measure of MEASURES) total[measure] += model[measure];
  return total;
}

export function modelsOf({ earlierUsage, attempts }: Session): ModelUsage[] {
  return earlierUsage.concat(...attempts.map(({ usage }) => usage.models));
}

export const sessionSpend = (session: Session) => totalSpend(modelsOf(session));

export function byModel(models: readonly ModelUsage[]): ModelUsage[] {
  const sums = new Map<string, ModelUsage>();
  for (const usage of models) {
    const model = sums.size < MAX_MODELS || sums.has(usage.model) ? usage.model : OTHER;
    const sum = sums.get(model) ?? { model, requests: 0, durationMs: 0, ...noSpend() };
    for (const measure of [...MEASURES, 'requests', 'durationMs'] as const) sum[measure] += usage[measure];
    sums.set(model, sum);
  }
  return [...sums.values()];
}

export function retireUsage({ session, attempt }: AttemptStep): void {
  session.earlierUsage = byModel([...session.earlierUsage, ...attempt.usage.models]);
}

export function contextSize({ input, cacheRead, cacheCreation }: Omit<Spend, 'costUsd'>): number {
  return input + cacheRead + cacheCreation;
}

export function cacheHitRatio(spend: Spend): number | null {
  return contextSize(spend) > 0 ? spend.cacheRead / contextSize(spend) : null;
}

export function addRequest(step: AttemptStep, event: EventOf<'api_request'>): void {
  const { usage } = step.attempt;
  if (!usage.fromEvents) {
    if (usage.models.length > 0) usage.credit = totalSpend(usage.models);
    usage.fromEvents = true;
    usage.models = [];
    usage.series = [];
  }
  const model = usageOf(step, event.model);
  model.requests++;
  model.durationMs += event.durationMs;
  if (event.thread === 'main') usage.contextTokens = contextSize(event.tokens);
  for (const measure of MEASURES)
    add(step, model, measure, measure === 'costUsd' ? event.costUsd : event.tokens[measure]);
}

/** Returns false for a point that adds nothing. */
export function addUsagePoint(step: AttemptStep, point: UsagePoint): boolean {
  const { usage } = step.attempt;
  const { cumulative, startedAt, sentAt, value } = point;
  if (usage.fromEvents) return false;
  const isSame = (known: Usage['series'][number]) => !cumulative || known.startedAt === startedAt;
  let series = usage.series.find((known) => known.id === point.series && isSame(known));
  if (!series) {
    if (!hasRoom(step, usage.series, MAX_SERIES, 'usage_series')) return false;
    series = { id: point.series, startedAt, total: 0, times: [] };
    usage.series.push(series);
  }
  // A delta may arrive late, as far back as we remember. A cumulative total that dips is an older one.
  const floor = series.times.length < POINT_TIMES_KEPT ? -Infinity : Math.min(...series.times);
  if (cumulative ? value <= series.total : sentAt <= floor || series.times.includes(sentAt)) return false;
  add(step, usageOf(step, point.model), point.measure, cumulative ? value - series.total : value);
  if (cumulative) series.total = value;
  else slide(series.times, sentAt, POINT_TIMES_KEPT);
  return true;
}

function usageOf(step: AttemptStep, name: string): ModelUsage {
  const { models } = step.attempt.usage;
  const known = models.find(({ model }) => model === name);
  if (known) return known;
  if (name !== OTHER && !hasRoom(step, models, MAX_MODELS, 'model')) return usageOf(step, OTHER);
  const added = { model: name, requests: 0, durationMs: 0, ...noSpend() };
  models.push(added);
  return added;
}

function add(step: AttemptStep, usage: ModelUsage, measure: keyof Spend, amount: number): void {
  const { credit } = step.attempt.usage;
  const { model } = usage;
  usage[measure] += amount;
  const counted = Math.min(amount, credit?.[measure] ?? 0);
  if (credit) credit[measure] -= counted;
  const value = amount - counted;
  if (value <= 0) return;
  if (measure === 'costUsd') addToBurn(step, value);
  if (step.session.sender.demo) return;
  const attributes: Attributes = { ...labelsOf(step), model };
  if (measure !== 'costUsd') attributes.type = TOKEN_TYPES[measure];
  step.change.measurements.push({ metric: measure === 'costUsd' ? 'cost' : 'tokens', value, attributes });
}

export function addToolTime(step: AttemptStep, tool: string, durationMs: number): void {
  const { timing } = step.session;
  timing.toolMs += durationMs;
  timing.slowestTools.push({ tool, durationMs });
  timing.slowestTools.sort((a, b) => b.durationMs - a.durationMs).splice(SLOWEST_TOOLS_KEPT);
  step.change.measurements.push({ metric: 'toolDuration', value: durationMs / 1000 });

  const totals = timing.byTool ?? [];
  const name =
    totals.some((total) => total.tool === tool) || hasRoom(step, totals, MAX_TOOLS, 'tool_total') ? tool : OTHER;
  const total = totals.find((known) => known.tool === name) ?? { tool: name, calls: 0, durationMs: 0 };
  if (total.calls++ === 0) timing.byTool = [...totals, total];
  total.durationMs += durationMs;
}

function addToBurn({ session: { spending }, policy, now }: AttemptStep, costUsd: number): void {
  const bucket = spending.at(-1);
  if (bucket && now - bucket.at < policy.burnWindowMs / BURN_BUCKETS) bucket.costUsd += costUsd;
  else slide(spending, { at: now, costUsd }, BURN_BUCKETS);
}
