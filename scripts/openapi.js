// Makes openapi.json from the types in src/model/api.ts. With --write it saves the file.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import tsj from 'ts-json-schema-generator';

const inRoot = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const json = (schema) => ({ 'application/json': { schema } });
const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
const OTLP = { ...json({ type: 'object' }), 'application/x-protobuf': {} };
const RECEIPT = { 'Vitals-Receipt': { description: 'For GET /v1/receipts/{receipt}.', schema: { type: 'string' } } };

/** The generator reads syntax, and cannot follow a union that is worked out from constants. The type checker can. */
function unionParser(checker) {
  const membersOf = (node) => checker.getTypeFromTypeNode(node).types;
  return {
    supportsNode: (node) => node.typeName && membersOf(node)?.every((member) => member.isStringLiteral()),
    createType: (node) => {
      const words = membersOf(node).map(({ value }) => value);
      const union = new tsj.UnionType(words.sort().map((word) => new tsj.LiteralType(word)));
      return node.typeArguments ? union : new tsj.DefinitionType(node.typeName.text, union);
    },
  };
}

function schemas() {
  const options = { path: inRoot('src/model/api.ts'), skipTypeCheck: true, additionalProperties: true };
  const config = { ...tsj.DEFAULT_CONFIG, ...options };
  const program = tsj.createProgram(config);
  const parser = tsj.createParser(program, config, (chain) =>
    chain.addNodeParser(unionParser(program.getTypeChecker())),
  );
  const generator = new tsj.SchemaGenerator(program, parser, tsj.createFormatter(config), config);
  const all = Object.assign({}, ...['Routes', 'ErrorReply'].map((type) => generator.createSchema(type).definitions));
  return JSON.parse(JSON.stringify(all).replaceAll('#/definitions/', '#/components/schemas/'));
}

function operation(operationId, path, { description, properties }, named) {
  const { token, query, body, reply, events, otlp, receipt } = properties;
  const inQuery = Object.entries(query ? named[query.$ref.split('/').at(-1)].properties : {});
  const parameters = [
    ...[...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...inQuery.map(([name, schema]) => ({ name, in: 'query', explode: false, schema })),
  ];
  const stream = { 'text/event-stream': { schema: { type: 'string' }, 'x-events': events } };
  return {
    operationId,
    summary: description,
    'x-token': token.const,
    ...(parameters.length > 0 && { parameters }),
    ...((body || otlp) && { requestBody: { required: true, content: otlp ? OTLP : json(body) } }),
    responses: {
      200: {
        description: events ? "`x-events` has each event's JSON data, by the event's name." : 'Done.',
        ...(receipt && { headers: RECEIPT }),
        content: otlp ? OTLP : events ? stream : json(reply),
      },
      default: otlp
        ? { description: "A google.rpc.Status, in the request's encoding.", content: OTLP }
        : { description: 'Refused. 429 and 503 carry Retry-After.', content: json(ref('ErrorReply')) },
    },
  };
}

export function openApi() {
  const { Routes, ...named } = schemas();
  const paths = {};
  for (const [name, entry] of Object.entries(Routes.properties)) {
    const { const: one, enum: routes = [one] } = entry.properties.route;
    for (const [method, path] of routes.map((route) => route.split(' '))) {
      const id = routes.length > 1 ? `${name}_${path.split('/').at(-1)}` : name;
      paths[path] = { ...paths[path], [method.toLowerCase()]: operation(id, path, entry, named) };
    }
  }
  const { version, license } = JSON.parse(readFileSync(inRoot('package.json'), 'utf8'));
  return {
    openapi: '3.1.0',
    info: {
      title: 'Claude Vitals',
      version,
      license: { name: license, identifier: license },
      description:
        'A later release may add fields, and values to an enum. `x-token` is the kind of token that a route needs when tokens are set.',
    },
    servers: [{ url: 'http://127.0.0.1:4318' }],
    security: [{ token: [] }, {}],
    paths,
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } }, schemas: named },
  };
}

if (process.argv.includes('--write')) writeFileSync(inRoot('openapi.json'), `${JSON.stringify(openApi(), null, 2)}\n`);
