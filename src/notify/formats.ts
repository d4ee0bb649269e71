// Each format's body and limits, from Slack's incoming webhooks and PagerDuty's Events API v2.

import type { NotifyFormat, NotifyTarget } from '../config/notify.js';
import { cutTo, details, headline, links, type Notification } from './message.js';

interface Format {
  body(notification: Notification, target: NotifyTarget): object;
  /** The least time between two messages to one target. */
  gapMs: number;
  /** It wakes somebody, so it does not hear of a stop that somebody chose. */
  pages?: boolean;
}

const SLACK_TEXT_LENGTH = 3000;
const PAGERDUTY_SUMMARY_LENGTH = 1024;
const PAGERDUTY_FIELD_LENGTH = 255;
const PAGERDUTY_ACTIONS = { opened: 'trigger', acknowledged: 'acknowledge', resolved: 'resolve' };

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** These three characters would otherwise make a mention or a link. */
const escaped = (text: string) => text.replace(/[&<>]/g, (character) => ENTITIES[character] ?? '');

/** Plain text has no markup, so a label can be neither bold nor an emoji. */
function slackSection(text: string) {
  const fitted = cutTo(SLACK_TEXT_LENGTH, escaped(text)).replace(/&\w*…$/, '…');
  return { type: 'section', text: { type: 'plain_text', text: fitted, emoji: false } };
}

function slackBody(notification: Notification): object {
  const { event, incident } = notification;
  const facts = Object.entries(details(incident)).map(([name, value]) => `${name}: ${value}`);
  const texts = [headline(notification), ...(event === 'opened' ? [incident.next_action, facts.join('\n')] : [])];
  const anchors = links(incident).map(({ href, text }) => `<${escaped(href).replaceAll('|', '%7C')}|${text}>`);
  return {
    // Shown where blocks are not, as on a phone's lock screen.
    text: escaped(headline(notification)),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      ...texts.map(slackSection),
      { type: 'section', text: { type: 'mrkdwn', text: anchors.join(' · '), verbatim: true } },
    ],
  };
}

function pagerDutyBody(notification: Notification, { routingKey }: NotifyTarget): object {
  const { event, incident, test } = notification;
  const { id, workload, since, reason, check, next_action, context, labels, url } = incident;
  const common = { routing_key: routingKey, event_action: PAGERDUTY_ACTIONS[event], dedup_key: `claude-vitals-${id}` };
  if (event !== 'opened') return common;
  const payload = {
    summary: cutTo(PAGERDUTY_SUMMARY_LENGTH, headline(notification)),
    source: cutTo(PAGERDUTY_FIELD_LENGTH, context['k8s.pod.name'] ?? workload),
    severity: test ? 'info' : 'critical',
    timestamp: since,
    component: workload,
    group: labels.team,
    class: reason,
    custom_details: { ...details(incident), next_action, ...(check && { check }) },
  };
  return { ...common, payload, links: links(incident), client: 'Claude Vitals', client_url: url };
}

export const FORMATS: Record<NotifyFormat, Format> = {
  webhook: { body: (notification) => notification, gapMs: 0 },
  slack: { body: slackBody, gapMs: 1000 },
  // 120 events a minute for each integration key.
  pagerduty: { body: pagerDutyBody, gapMs: 500, pages: true },
};
