export const PROTOCOLS = ['http/protobuf', 'http/json', 'grpc'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export type FailureClass =
  | 'unreachable'
  | 'timeout'
  | 'unavailable'
  | 'throttled'
  | 'unauthorized'
  | 'wrong_endpoint'
  | 'server_error'
  | 'too_large'
  | 'refused'
  | 'deltas_refused'
  | 'unreadable'
  | 'unwanted'
  | 'partly_refused';

/** It holds no header, path or reply: any of them may contain a credential. */
export interface SignalStatus {
  configured: boolean;
  protocol?: Protocol;
  /** Scheme, host and port. */
  endpoint?: string;
  last_acknowledged_at?: string;
  /** The class of the latest attempt's failure. The next acknowledgement clears it. */
  failing?: FailureClass;
  /** It stays after a recovery. */
  last_error?: { class: FailureClass; code?: string; at: string; advice: string };
}

export type ExportingStatus = {
  logs: SignalStatus;
  metrics: SignalStatus & { temporality: 'cumulative' | 'delta' };
  traces: SignalStatus;
};
