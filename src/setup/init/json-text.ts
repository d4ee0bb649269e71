// Rewrites a JSON document so that every unchanged value keeps its text, byte for byte. jsonc-parser's `modify`
// reformats the neighbours, and breaks a one-line list whose last item it removes.

import { isDeepStrictEqual } from 'node:util';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import { isObject } from '../../model/json.js';

const endOf = ({ offset, length }: Node) => offset + length;

/** `text` is blank or valid JSON, with or without a byte-order mark. New parts follow its layout. */
export function rewriteJson(text: string, value: object): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const source = (node: Node) => text.slice(node.offset, endOf(node));
  const holds = (node: Node, wanted: unknown) => isDeepStrictEqual(JSON.parse(source(node)), wanted);
  /** The white space before a node. */
  const leadOf = ({ offset }: Node) => text.slice(text.slice(0, offset).trimEnd().length, offset);

  function fresh(item: unknown, lead: string): string {
    if (!lead.includes('\n')) return JSON.stringify(item);
    return JSON.stringify(item, null, unit).replaceAll('\n', newline + lead.slice(lead.lastIndexOf('\n') + 1));
  }

  function items(old: Node[], wanted: unknown[], lead: string): string[] {
    return wanted.map((item) => {
      const same = old.find((node) => holds(node, item));
      return same ? leadOf(same) + source(same) : lead + fresh(item, lead);
    });
  }

  function properties(old: Node[], wanted: Record<string, unknown>, lead: string): string[] {
    const pairs = old.map(({ children }) => children as [Node, Node]);
    const colon = pairs.map(([key, node]) => text.slice(endOf(key), node.offset)).at(-1);
    const kept = pairs.filter(([key]) => Object.hasOwn(wanted, key.value));
    const added = Object.keys(wanted).filter((name) => !kept.some(([key]) => key.value === name));
    return [
      ...kept.map(
        ([key, node]) =>
          leadOf(key) + text.slice(key.offset, node.offset) + rewritten(node, wanted[key.value], leadOf(key)),
      ),
      ...added.map((name) => lead + JSON.stringify(name) + colon + fresh(wanted[name], lead)),
    ];
  }

  function rewritten(node: Node, wanted: unknown, lead: string): string {
    if (holds(node, wanted)) return source(node);
    const { type, children = [] } = node;
    const last = children.at(-1);
    let members: string[] = [];
    if (last && type === 'array' && Array.isArray(wanted)) members = items(children, wanted, leadOf(last));
    if (last && type === 'object' && isObject(wanted)) members = properties(children, wanted, leadOf(last));
    if (!last || members.length === 0) return fresh(wanted, lead);
    return text[node.offset] + members.join(',') + text.slice(endOf(last), endOf(node));
  }

  const root = parseTree(text.replace(/^\uFEFF/, ' '));
  if (!root) return text.replace(/[^\uFEFF]/g, '') + fresh(value, '\n') + newline;
  return text.slice(0, root.offset) + rewritten(root, value, '\n') + text.slice(endOf(root));
}

/** Where and why the text is not JSON. The message of `JSON.parse` may quote a secret, and often names no place. */
export function jsonFault(text: string): string {
  const errors: ParseError[] = [];
  parseTree(text, errors, { disallowComments: true });
  if (!errors[0]) return 'it is not valid JSON';
  let { offset } = errors[0];
  let why =
    printParseErrorCode(errors[0].error) === 'InvalidCommentToken'
      ? 'JSON allows no comments'
      : 'this is not valid JSON';
  const before = text.slice(0, offset).trimEnd();
  if (before.endsWith(',') && /[}\]]/.test(text.charAt(offset))) {
    [offset, why] = [before.length - 1, 'JSON allows no comma before a closing bracket'];
  }
  const lines = text.slice(0, offset).split('\n');
  return `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${why}`;
}
