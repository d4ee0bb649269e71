// Where a session ran. The keys are OpenTelemetry's.

export type Context = Record<string, string>;

export const CI_URL = 'cicd.pipeline.run.url.full';

/** The keys that are taken from `OTEL_RESOURCE_ATTRIBUTES`. */
export const CONTEXT_KEYS = [
  'k8s.pod.name',
  'k8s.namespace.name',
  CI_URL,
  'vcs.repository.name',
  'vcs.ref.head.name',
  'vcs.ref.head.revision',
];

/** The pod and the CI run, in one line. Empty if neither is known. */
export function placeOfRun(context: Context): string {
  const pod = [context['k8s.namespace.name'], context['k8s.pod.name']].filter(Boolean).join('/');
  return [context['k8s.pod.name'] && `pod ${pod}`, context[CI_URL]].filter(Boolean).join(', ');
}

/** The attribute for the plain SHA-256 of a session's raw id. */
export const JOIN_KEY = 'session.id.sha256';
