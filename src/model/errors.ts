/** A request that can never succeed. The message names the fault and never quotes the input. */
export class BadInput extends Error {}

/** The store cannot take the request now. Nothing was acknowledged, and the sender may try again. */
export class StoreUnavailable extends Error {}

/** A mistake that the person at the command line can fix. It is printed without a stack. */
export class UserError extends Error {}

/** A system error's code, such as ENOENT. */
export const codeOf = (error: unknown): string | undefined => Object(error).code;
