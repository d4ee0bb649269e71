/** The form of Claude Code's own session ids. */
export const RAW_SESSION_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** What `GET /v1/sessions/{id}` takes. */
export const HASH_OR_PREFIX = /^[\da-f]{1,32}$/i;
