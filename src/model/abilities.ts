export const ABILITIES = ['ingest', 'outcome', 'read'] as const;

export type Ability = (typeof ABILITIES)[number];
