import { contextUsed, planUsed, sourcesOf } from '../model/figures.js';
import { SIGNAL_ADVICE } from '../model/signals.js';
import type { AttemptView, ObligationView, SessionDetailView } from '../model/view.js';
import { ackControl } from './ack.js';
import { searchOf } from './api.js';
import { flag, hasBrokenDelivery, nameOf, stateBadge } from './badges.js';
import { costByModel, slowestTools, timeByTool, timeSpent } from './breakdown.js';
import { type Child, h } from './dom.js';
import { check, type Pair, pairs, section, whereItRan } from './facts.js';
import { age, clock, cost, dollars, dotted, moment, percent, spaced, tokens } from './format.js';
import { localName } from './names.js';
import { needsAttention } from './route.js';
import { timeline } from './timeline.js';
import { DELIVERY_MEANINGS } from './words.js';

function obligation({ what, name, owed_by, agent, since, due_at, no_deadline }: ObligationView, now: number): Pair {
  const until = due_at && `${Date.parse(due_at) > now ? 'due' : 'overdue since'} ${clock(due_at)}`;
  const subject = dotted(name && spaced(name), `from ${owed_by}`, agent && 'to a subagent');
  const label = what.replace(/^./, (first) => first.toUpperCase());
  return [label, dotted(subject, `for ${age(since, now)}`, until ?? no_deadline)];
}

function attempt(id: string, { attempt, started_at, ended_at, exit_code, superseded, usage }: AttemptView): Pair {
  const ending = ended_at ? `ended ${clock(ended_at)}` : superseded ? 'superseded' : 'running';
  const parts = [`began ${clock(started_at)}`, ending, exit_code !== null && `exit ${exit_code}`, cost(usage)];
  return [h('a', { href: `history#${searchOf({ run: `${id}.${attempt}` })}` }, `Attempt ${attempt}`), dotted(...parts)];
}

function identity(session: SessionDetailView): Child {
  return pairs([
    ['Id', h('code', {}, session.id)],
    ['Owner', session.owner ?? 'none'],
    ...Object.entries(session.labels),
    ['Attended', session.attended ? 'yes' : 'no'],
    ['First seen', moment(session.first_seen_at)],
    ['Claude Code', session.claude_code_version],
    ['Exit code', session.exit_code?.toString()],
    ['Denied tools', session.denied_tools.join(', ')],
  ]);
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

function limits(session: SessionDetailView, now: number): Child {
  return pairs([
    ['Budget', session.budget_usd !== null && dollars(session.budget_usd)],
    ['Plan', planUsed(session, now)],
    ['MCP servers down', session.unavailable_servers.join(', ')],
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
    ['Context', contextUsed(session) ?? (usage.context_tokens ? tokens(usage.context_tokens) : 'unknown')],
    ['Silent for', age(session.last_seen_at, now)],
  ];
  const verdict: Pair = [hasBrokenDelivery(session) ? flag(delivery) : spaced(delivery), DELIVERY_MEANINGS[delivery]];
  return [
    h(
      'div',
      { class: 'standing', 'data-state': state },
      h('p', {}, stateBadge(state), h('span', {}, standing)),
      h('p', {}, session.next_action),
      session.expired
        ? session.acknowledged && flag('acknowledged')
        : (needsAttention(session) || session.acknowledged) &&
            ackControl(nameOf(session), `v1/sessions/${session.id}/ack`, session.acknowledged),
    ),
    pairs(figures, 'figures'),
    section('Where it ran', whereItRan(session.context)),
    section('On this machine', whereabouts(session)),
    section('Owed', pairs(session.obligations.map((owed) => obligation(owed, now)))),
    section('Runs', pairs(session.attempts.map((each) => attempt(session.id, each)))),
    section('Limits', limits(session, now)),
    section('Checks', pairs(session.checks.map(check))),
    section('Signals', pairs(session.signals.map((signal) => [flag(signal), SIGNAL_ADVICE[signal]]))),
    section(
      'Delivery',
      pairs([verdict, ['Source', sourcesOf(session)], ['Missing hooks', session.unregistered_hooks.join(', ')]]),
    ),
    section('Time in finished work', timeSpent(breakdown.time_ms)),
    section('Time by tool', timeByTool(breakdown)),
    section('Slowest tools', slowestTools(breakdown)),
    section('Cost by model', costByModel(breakdown)),
    section('Session', identity(session)),
    section('Timeline', timeline(session.evidence, session.evidence_dropped)),
  ];
}
