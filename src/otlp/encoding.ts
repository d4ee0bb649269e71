export const MEDIA_TYPES = { json: 'application/json', protobuf: 'application/x-protobuf' } as const;
export type Encoding = keyof typeof MEDIA_TYPES;

export const GRPC_METHODS = {
  logs: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
  metrics: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
  traces: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
} as const;
