import { CI_URL } from '../model/context.js';
import { sourcesOf } from '../model/figures.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import type { AttemptView, CheckView, ObligationView, SessionDetailView } from '../model/view.js';
import { ackButton } from './ack.js';
import { flag, hasBrokenDelivery, stateBadge } from './badges.js';
import { costByModel, slowestTools, timeByTool, timeSpent } from './breakdown.js';
import { type Child, h, icon } from './dom.js';
import { age, clock, cost, dotted, percent, spaced, tokens } from './format.js';
import { localName } from './names.js';
import { needsAttention } from './route.js';
import { timeline } from './timeline.js';
import { DELIVERY_MEANINGS } from './words.js';

const CHECK_ICONS: Record<CheckView['status'], string> = {
  passed: 'complete',
  failed: 'failed',
  void: 'outcome_unknown',
  no_result: 'outcome_unknown',
};

function section(title: string, content: Child): Child {
  return content && h('section', { 'data-key': title, 'aria-label': title }, h('h3', {}, title), content);
}

type Pair = [name: Child, value: Child];

function pairs(entries: Pair[], className = 'facts'): Child {
  const known = entries.filter(([, value]) => value);
  const lines = known.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value)));
  return lines.length > 0 && h('dl', { class: className }, ...lines);
}

function check({ name, status, exit_code, at }: CheckView): Pair {
  const label = h('span', { class: 'check', 'data-status': status }, icon(CHECK_ICONS[status]), name);
  const result = status === 'void' ? 'voided by later work' : spaced(status);
  return [label, dotted(result, exit_code !== null && `exit ${exit_code}`, at && clock(at))];
}

function obligation({ what, name, owed_by, agent, since, due_at, no_deadline }: ObligationView, now: number): Pair {
  const until = due_at && `${Date.parse(due_at) > now ? 'due' : 'overdue since'} ${clock(due_at)}`;
  const subject = dotted(name && spaced(name), `from ${owed_by}`, agent && 'to a subagent');
  const label = what.replace(/^./, (first) => first.toUpperCase());
  return [label, dotted(subject, `for ${age(since, now)}`, until ?? no_deadline)];
}

function attempt({ attempt, started_at, ended_at, exit_code, superseded, usage }: AttemptView): Pair {
  const ending = ended_at ? `ended ${clock(ended_at)}` : superseded ? 'superseded' : 'running';
  const parts = [`began ${clock(started_at)}`, ending, exit_code !== null && `exit ${exit_code}`, cost(usage)];
  return [`Attempt ${attempt}`, dotted(...parts)];
}

function identity(session: SessionDetailView): Child {
  return pairs([
    ['Id', h('code', {}, session.id)],
    ['Owner', session.owner ?? 'none'],
    ...Object.entries(session.labels),
    ['Attended', session.attended ? 'yes' : 'no'],
    ['First seen', new Date(session.first_seen_at).toLocaleString()],
    ['Claude Code', session.claude_code_version],
    ['Exit code', session.exit_code?.toString()],
    ['Denied tools', session.denied_tools.join(', ')],
  ]);
}

function whereItRan({ context }: SessionDetailView): Child {
  const shown = (key: string, value: string) =>
    key === CI_URL ? h('a', { href: value, rel: 'noreferrer' }, value) : value;
  return pairs(Object.entries(context).map(([key, value]) => [key, shown(key, value)]));
}

function whereabouts(session: SessionDetailView): Child {
  const local = localName(session);
  return pairs([
    ['Name', local?.name],
    ['Directory', local?.directory],
    ['Terminal', local?.terminal],
    ['Resume', session.ended && local && h('code', { class: 'command' }, local.resume)],
  ]);
}

export function detail(session: SessionDetailView, now: number): Child[] {
  const { state, usage, delivery, breakdown } = session;
  const since = `for ${age(session.since, now)}`;
  const standing = dotted(
    spaced(session.reason),
    since,
    session.ready && 'ready',
    session.expired ? 'expired' : session.ended && 'ended',
  );
  const figures: Pair[] = [
    ['Cost', cost(usage)],
    ['Cache hits', percent(usage.cache_hit_ratio)],
    ['Context', tokens(usage.context_tokens)],
    ['Silent for', age(session.last_seen_at, now)],
  ];
  const verdict: Pair = [hasBrokenDelivery(session) ? flag(delivery) : spaced(delivery), DELIVERY_MEANINGS[delivery]];
  return [
    h(
      'div',
      { class: 'standing', 'data-state': state },
      h('p', {}, stateBadge(state), h('span', {}, standing)),
      h('p', {}, session.next_action),
      needsAttention(session) && !session.expired
        ? ackButton(`v1/sessions/${session.id}`)
        : session.acknowledged && flag('acknowledged'),
    ),
    pairs(figures, 'figures'),
    section('Where it ran', whereItRan(session)),
    section('On this machine', whereabouts(session)),
    section('Owed', pairs(session.obligations.map((owed) => obligation(owed, now)))),
    section('Attempts', session.attempts.length > 1 && pairs(session.attempts.map(attempt))),
    section('Checks', pairs(session.checks.map(check))),
    section('Signals', pairs(session.signals.map((signal) => [flag(signal), SIGNAL_ADVICE[signal]]))),
    section(
      'Delivery',
      pairs([verdict, ['Source', sourcesOf(session)], ['Missing hooks', session.unregistered_hooks.join(', ')]]),
    ),
    section('Time in finished work', timeSpent(breakdown)),
    section('Time by tool', timeByTool(breakdown)),
    section('Slowest tools', slowestTools(breakdown)),
    section('Cost by model', costByModel(breakdown)),
    section('Session', identity(session)),
    section('Timeline', timeline(session.evidence, session.evidence_dropped)),
  ];
}
