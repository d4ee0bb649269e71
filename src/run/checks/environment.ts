/** Our tokens, hash key and database, and the backend's address and credentials. */
const PRIVATE = /^(VITALS_|OTEL_EXPORTER_OTLP_)/;

/** The environment for the agent, and for any code that it may have written. */
export function withoutSecrets(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !PRIVATE.test(name)));
}
