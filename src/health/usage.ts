// The log, the metrics and the plugin each report the same usage, and each can lack some of it. An attempt's usage is
// the most that any of them has reported, so nothing counts twice.

import type { EventOf, UsagePoint } from '../model/events.js';
import type { Attributes } from '../model/outbox.js';
import type { UsageTotals } from '../model/plugin.js';
import { MAX_MODELS, noUsage, sumOf, USAGE_MEASURES } from '../model/plugin.js';
import type { Attempt, ModelUsage, Session, Spend, Usage } from '../model/session.js';
import { type AttemptStep, hasRoom, limitOf, slide } from './context.js';
import { labelsOf } from './ownership.js';

/** The name for models and tools past the cap, so that the total stays right. */
const OTHER = 'other';
/** Five measures for each model, thread and kind of agent. */
const MAX_SERIES = 200;
/** A retry is at most a few exports old. */
const POINT_TIMES_KEPT = 4;
/** Two sums of the same costs can differ by this much. */
const ROUNDING = 1e-12;
const BURN_BUCKETS = 10;
const SLOWEST_TOOLS_KEPT = 5;
/** More than a session uses, because an MCP server's tools share one name here. */
const MAX_TOOLS = 24;

const TOKEN_TYPES = { input: 'input', output: 'output', cacheRead: 'cache_read', cacheCreation: 'cache_creation' };

type Measure = keyof UsageTotals;

export function modelsOf({ earlierUsage, attempts }: Session): ModelUsage[] {
  return earlierUsage.concat(...attempts.map(({ usage }) => usage.models));
}

export const sessionSpend = (session: Session) => sumOf(modelsOf(session));

export function byModel(models: readonly ModelUsage[]): ModelUsage[] {
  const sums = new Map<string, ModelUsage>();
  for (const usage of models) {
    const model = sums.size < MAX_MODELS || sums.has(usage.model) ? usage.model : OTHER;
    const sum = sums.get(model) ?? { model, ...noUsage() };
    for (const measure of USAGE_MEASURES) sum[measure] += usage[measure];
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
  const { costUsd, tokens, durationMs } = event;
  const request: UsageTotals = { costUsd, ...tokens, durationMs, requests: 1 };
  if (event.thread === 'main') step.attempt.usage.contextTokens = contextSize(tokens);
  const { model } = usageOf(step, event.model);
  for (const measure of USAGE_MEASURES) add(step, model, measure, tell(step, 'log', measure, request[measure]));
}

/** `earlier` is the part of the plugin's totals that a session which has since expired counted. */
export function addTotals(step: AttemptStep, totals: ModelUsage[], earlier: UsageTotals | undefined): void {
  const { models } = step.attempt.usage;
  const [reported, counted] = [sumOf(totals), sumOf(models)];
  for (const measure of USAGE_MEASURES) {
    let uncounted = reported[measure] - (earlier?.[measure] ?? 0) - counted[measure];
    for (const { model, [measure]: total } of totals) {
      const amount = Math.min(uncounted, total - (models.find((known) => known.model === model)?.[measure] ?? 0));
      add(step, model, measure, amount);
      uncounted -= Math.max(0, amount);
    }
  }
}

/** Adds to what a source has reported. Returns how much of the amount no other source has reported before. */
function tell({ attempt: { usage } }: AttemptStep, source: keyof Usage['told'], measure: Measure, amount: number) {
  usage.told[source] ??= noUsage();
  usage.told[source][measure] += amount;
  return Math.min(amount, usage.told[source][measure] - sumIn(usage.models, measure));
}

const sumIn = (parts: UsageTotals[], measure: Measure) => parts.reduce((sum, part) => sum + part[measure], 0);

/** Returns false for a point that is older than one that we have. A repeated total still shows that the process lives. */
export function addUsagePoint(step: AttemptStep, point: UsagePoint): boolean {
  const { session, attempt, now } = step;
  const { usage } = attempt;
  const { cumulative, startedAt, sentAt, value, measure } = point;
  const isSame = (known: Usage['series'][number]) => !cumulative || known.startedAt === startedAt;
  let series = usage.series.find((known) => known.id === point.series && isSame(known));
  if (!series) {
    if (!hasRoom(step, usage.series, MAX_SERIES, 'usage_series')) return false;
    // A total that began an expiry's length before this session did was counted by the session that expired.
    const unseenMs = sentAt - startedAt - (now - session.firstSeenAt);
    const wasCounted = cumulative && startedAt > 0 && unseenMs > limitOf(step, 'expireAfterMs');
    series = { id: point.series, startedAt, total: wasCounted ? value : 0, times: [] };
    usage.series.push(series);
  }
  // A delta may arrive late, as far back as we remember. A cumulative total that dips is an older one.
  const floor = series.times.length < (cumulative ? 1 : POINT_TIMES_KEPT) ? -Infinity : Math.min(...series.times);
  const isOld = cumulative
    ? value <= series.total && sentAt <= floor
    : sentAt <= floor || series.times.includes(sentAt);
  if (isOld) return false;
  slide(series.times, sentAt, cumulative ? 1 : POINT_TIMES_KEPT);
  let amount = tell(step, 'metric', measure, cumulative ? Math.max(0, value - series.total) : value);
  if (cumulative) series.total = Math.max(series.total, value);

  // A point does not name its process. Beside an exact source, it may be one that another attempt has counted.
  const hasOtherSource = usage.told.log || attempt.plugin;
  const told = session.attempts.flatMap((each) => each.usage.told.metric ?? []);
  const counted = session.attempts.flatMap((each) => each.usage.models);
  if (hasOtherSource) amount = Math.min(amount, sumIn(told, measure) - sumIn(counted, measure));
  add(step, point.model, measure, amount);
  return true;
}

function usageOf(step: AttemptStep, name: string): ModelUsage {
  const { models } = step.attempt.usage;
  const known = models.find(({ model }) => model === name);
  if (known) return known;
  if (name !== OTHER && !hasRoom(step, models, MAX_MODELS, 'model')) return usageOf(step, OTHER);
  const added = { model: name, ...noUsage() };
  models.push(added);
  return added;
}

function add(step: AttemptStep, name: string, measure: Measure, value: number): void {
  if (value < ROUNDING) return;
  const usage = usageOf(step, name);
  usage[measure] += value;
  if (measure === 'costUsd') addToBurn(step, value);
  if (step.session.sender.demo || measure === 'requests' || measure === 'durationMs') return;
  const attributes: Attributes = { ...labelsOf(step), model: usage.model };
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

export function workOf(attempt: Attempt): NonNullable<Attempt['work']> {
  attempt.work ??= { waitMs: 0, tools: [] };
  return attempt.work;
}

/** For the attempt's own row in the history. */
export function addCall({ attempt }: AttemptStep, name: string, hasFailed: boolean, durationMs: number): void {
  const { tools } = workOf(attempt);
  const tool = tools.length < MAX_TOOLS || tools.some((each) => each.tool === name) ? name : OTHER;
  const totals = tools.find((each) => each.tool === tool) ?? { tool, calls: 0, failures: 0, durationMs: 0 };
  if (totals.calls++ === 0) tools.push(totals);
  totals.failures += Number(hasFailed);
  totals.durationMs += durationMs;
}

function addToBurn({ session: { spending }, policy, now }: AttemptStep, costUsd: number): void {
  const bucket = spending.at(-1);
  if (bucket && now - bucket.at < policy.burnWindowMs / BURN_BUCKETS) bucket.costUsd += costUsd;
  else slide(spending, { at: now, costUsd }, BURN_BUCKETS);
}
