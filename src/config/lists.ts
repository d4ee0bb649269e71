/** A variable may hold several tokens, as `NEW,OLD` during a rotation. */
export const tokensIn = (list = ''): string[] => list.match(/[^\s,]+/g) ?? [];

export const listIn = (list = ''): string[] => list.split(',').flatMap((item) => item.trim() || []);
