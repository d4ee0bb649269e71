/** Only telemetry tells a cost, and with it the tokens. Undefined while it has told of neither. */
export function knownCost(usage: { cost_usd: number; cache_hit_ratio: number | null }): number | undefined {
  return usage.cost_usd > 0 || usage.cache_hit_ratio !== null ? usage.cost_usd : undefined;
}
