// The SDK's gRPC exporters can neither cancel a call nor report a partial success. So we use their serialisers,
// and make the call with the library that they use.

import {
  Client,
  type ClientUnaryCall,
  compressionAlgorithms,
  credentials,
  Metadata,
  type requestCallback,
} from '@grpc/grpc-js';
import {
  ProtobufLogsSerializer,
  ProtobufMetricsSerializer,
  ProtobufTraceSerializer,
} from '@opentelemetry/otlp-transformer';
import { VERSION } from '../config/version.js';
import { GRPC_METHODS } from '../otlp/encoding.js';
import { bufferOf } from '../otlp/messages.js';
import type { Destination } from './destination.js';
import { failureOf } from './failure.js';
import { portOf } from './own-address.js';
import type { Exporters, OpenExporter } from './sender.js';

function connect({ url, tls, gzip }: Destination): Client {
  const security =
    url.protocol === 'https:' ? credentials.createSsl(tls.ca, tls.key, tls.cert) : credentials.createInsecure();
  return new Client(`${url.hostname}:${portOf(url)}`, security, {
    'grpc.default_compression_algorithm': gzip ? compressionAlgorithms.gzip : compressionAlgorithms.identity,
    'grpc.primary_user_agent': `claude-vitals/${VERSION}`,
  });
}

function exporterOf<T>(serialize: (payload: T) => Uint8Array | undefined): OpenExporter<T> {
  return (to, watch) => {
    const client = connect(to);
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(to.headers)) {
      metadata.set(name, name.endsWith('-bin') ? Buffer.from(value, 'base64') : value);
    }
    let call: ClientUnaryCall | undefined;
    return {
      export(payload) {
        const { report } = watch;
        const request = serialize(payload) ?? new Uint8Array();
        const options = { deadline: Date.now() + to.timeoutMs };
        const done: requestCallback<Buffer> = (error, reply) => report(error ? failureOf(error) : { reply });
        call = client.makeUnaryRequest(GRPC_METHODS[to.signal], bufferOf, bufferOf, request, metadata, options, done);
      },
      async shutdown() {
        call?.cancel();
        client.close();
      },
    };
  };
}

export const exporters: Exporters = {
  spans: exporterOf(ProtobufTraceSerializer.serializeRequest),
  records: exporterOf(ProtobufLogsSerializer.serializeRequest),
  metrics: exporterOf(ProtobufMetricsSerializer.serializeRequest),
  bytes: exporterOf((bytes) => bytes),
};
