import { contextUsed, planUsed, sourcesOf } from '../model/figures.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import { formatDuration } from '../model/time.js';
import type {
  AttemptView,
  BreakdownView,
  CheckView,
  EvidenceView,
  LocalName,
  ObligationView,
  SessionDetailView,
} from '../model/view.js';
import { columns, cost, dollars } from './columns.js';
import { age, pairList } from './session-table.js';

const TOKEN_HEADINGS = ['INPUT', 'OUTPUT', 'CACHE READ', 'CACHE CREATION'];

const percent = (ratio: number | null) => (ratio === null ? '-' : `${Math.round(ratio * 100)}%`);
const agentName = (agent: string | null | undefined) => (agent ? `subagent ${agent.slice(0, 6)}` : '');

function section(title: string, rows: string[][], heading?: string[]): string[] {
  return rows.length === 0 ? [] : ['', title, ...columns(heading ? [heading, ...rows] : rows, '  ')];
}

export function explanation(session: SessionDetailView, now: number, local?: LocalName): string {
  const { obligations, evidence_dropped: gone } = session;
  const owed = obligations.map((each) => owedRow(each, now));
  return [
    ...columns(overview(session, now, local).filter(([, value]) => value)),
    ...section('Owed', owed, ['WHAT', 'BY', 'TO', 'SINCE', 'UNTIL']),
    ...section('Attempts', session.attempts.length > 1 ? session.attempts.map(attemptRow) : []),
    ...section('Checks', session.checks.map(checkRow)),
    ...breakdown(session.breakdown),
    ...section(gone > 0 ? `Evidence (${gone} older lines are gone)` : 'Evidence', session.evidence.map(evidenceRow)),
  ].join('\n');
}

function checkRow({ name, status, exit_code, at }: CheckView): string[] {
  return [name, status, exit_code === null ? '' : `exit ${exit_code}`, at ?? ''];
}

function overview(session: SessionDetailView, now: number, local?: LocalName): string[][] {
  const { usage, exit_code } = session;
  return [
    ['Session', session.id],
    ['Project', local?.directory ?? ''],
    ['Name', local?.name ?? ''],
    ['Terminal', local?.terminal ?? ''],
    ['State', `${session.state} (${session.reason}) for ${age(session.since, now)}${session.ready ? ', ready' : ''}`],
    ['Expired', session.expired ? 'yes. This is what was kept of it' : ''],
    ['Next', session.next_action],
    ['Resume', (session.ended && local?.resume) || ''],
    ...session.signals.map((signal) => ['Signal', `${signal}: ${SIGNAL_ADVICE[signal]}`]),
    ['Servers down', session.unavailable_servers.join(', ')],
    ['Source', sourcesOf(session)],
    ['Delivery', session.delivery],
    ['Hooks missing', session.unregistered_hooks.join(', ')],
    ['Tools denied', session.denied_tools.join(', ')],
    ['Owner', session.owner ?? ''],
    ['Labels', pairList(session.labels)],
    ...Object.entries(session.context),
    ['Job', session.attempts.at(-1)?.job ?? ''],
    ['Attended', session.attended ? 'yes' : 'no'],
    ['Ended', `${session.ended ? 'yes' : 'no'}${exit_code === null ? '' : `, with exit code ${exit_code}`}`],
    ['Last seen', `${age(session.last_seen_at, now)} ago`],
    ['Cost', cost(usage)],
    [
      'Context',
      usage.context_tokens > 0 ? [`${usage.context_tokens} tokens`, contextUsed(session) ?? []].flat().join(', ') : '',
    ],
    ['Plan', planUsed(session, now) ?? ''],
    ['Claude Code', session.claude_code_version ?? ''],
  ];
}

function owedRow(owed: ObligationView, now: number): string[] {
  const { what, name, owed_by, agent, since, due_at, no_deadline } = owed;
  const leftMs = Date.parse(due_at ?? '') - now;
  const until = leftMs > 0 ? `${due_at}, in ${formatDuration(leftMs)}` : `${due_at}, overdue`;
  return [
    name ? `${what} (${name})` : what,
    owed_by,
    agentName(agent) || 'the session',
    `${since}, ${age(since, now)} ago`,
    due_at ? until : `no deadline: ${no_deadline}`,
  ];
}

function attemptRow({ attempt, started_at, ended_at, exit_code, superseded, usage }: AttemptView): string[] {
  const ended = `ended${exit_code === null ? '' : `, exit ${exit_code}`}`;
  return [`${attempt}`, started_at, ended_at ? ended : superseded ? 'superseded' : 'running', cost(usage)];
}

function breakdown({ time_ms, tools, slowest_tools, models }: BreakdownView): string[] {
  const times = Object.entries(time_ms);
  const total = times.reduce((sum, [, ms]) => sum + ms, 0);
  const shares = times.map(([name, ms]) => [name.replace('_', ' '), formatDuration(ms), percent(ms / total)]);
  const slowest = slowest_tools.map(({ tool, duration_ms }) => [tool, formatDuration(duration_ms)]);
  const spending = models.map(({ model, requests, duration_ms, cost_usd, cache_hit_ratio, tokens }) => [
    model,
    `${requests}`,
    formatDuration(duration_ms),
    dollars(cost_usd),
    percent(cache_hit_ratio),
    ...[tokens.input, tokens.output, tokens.cache_read, tokens.cache_creation].map(String),
  ]);
  const heading = ['MODEL', 'REQUESTS', 'TIME', 'COST', 'CACHE HITS', ...TOKEN_HEADINGS];
  const byTool = tools.map(({ tool, calls, duration_ms }) => [tool, `${calls}`, formatDuration(duration_ms)]);
  return [
    ...section('Time', total > 0 ? shares : []),
    ...section('Time by tool', byTool, ['TOOL', 'CALLS', 'TIME']),
    ...section('Slowest tools', slowest),
    ...section('Cost and tokens', spending, heading),
  ];
}

function evidenceRow({ at, kind, turn, agent, name, result, duration_ms, cost_usd }: EvidenceView): string[] {
  const details = [
    name,
    result && `(${result})`,
    duration_ms !== undefined && formatDuration(duration_ms),
    cost_usd !== undefined && dollars(cost_usd),
    agentName(agent),
  ];
  return [at, turn === undefined ? '' : `turn ${turn}`, kind.replace('_', ' '), details.filter(Boolean).join(' ')];
}
