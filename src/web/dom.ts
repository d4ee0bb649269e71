export type Child = Node | string | false | null | undefined;
type HtmlAttributes = Record<string, string | number | boolean | undefined>;

/** A string child becomes a text node, never markup. An attribute that is `false` is left out. */
export function h(tag: string, attributes: HtmlAttributes, ...children: Child[]): HTMLElement {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  element.append(...present(children));
  return element;
}

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function svg(tag: string, attributes: Record<string, string>, ...children: SVGElement[]): SVGElement {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** One of the symbols in index.html. */
export const icon = (name: string) =>
  svg('svg', { class: 'icon', 'aria-hidden': 'true' }, svg('use', { href: `#icon-${name}` }));

export function byId<Found extends HTMLElement = HTMLElement>(id: string): Found {
  return document.getElementById(id) as Found;
}

/** Makes `parent` show `children` with the fewest changes, so that focus, selection and scrolling survive an update. */
export function show(parent: Element, ...children: Child[]): void {
  const wanted = present(children).map((child) => (typeof child === 'string' ? new Text(child) : child));
  const unkeyed = [...parent.childNodes].filter((node) => !keyOf(node));
  const keyed = new Map([...parent.children].map((node) => [keyOf(node), node]));
  const nodes = wanted.map((fresh) => update(keyOf(fresh) ? keyed.get(keyOf(fresh)) : unkeyed.shift(), fresh));

  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  // Moving a node would take its focus away, so the others move around the one that has it.
  let next: Node | null = null;
  for (const node of nodes.reverse()) {
    const inPlace = node.parentNode === parent && node.nextSibling === next;
    if (!inPlace && !node.contains(document.activeElement)) parent.insertBefore(node, next);
    next = node;
  }
}

function keyOf(node: Node): string | undefined {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

function update(old: Node | undefined, fresh: Node): Node {
  if (old?.isEqualNode(fresh)) return old;
  if (!(old instanceof Element && fresh instanceof Element && old.nodeName === fresh.nodeName)) return fresh;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  show(old, ...fresh.childNodes);
  return old;
}

/** A row's first cell is its heading. Each other cell knows its column's, for a screen too narrow for columns. */
export function table(headings: string[], rows: Child[][]): HTMLElement {
  const head = h('tr', {}, ...headings.map((heading) => h('th', { scope: 'col' }, heading)));
  const cell = (content: Child, column: number) =>
    column === 0 ? h('th', { scope: 'row' }, content) : h('td', { 'data-label': headings[column] }, content);
  return h('table', {}, h('thead', {}, head), h('tbody', {}, ...rows.map((row) => h('tr', {}, ...row.map(cell)))));
}
