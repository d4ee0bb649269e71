/** A variable may hold several tokens, as `NEW,OLD` during a rotation. */
export const tokensIn = (list = ''): string[] => list.match(/[^\s,]+/g) ?? [];
