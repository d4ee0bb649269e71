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

/** One of the symbols in index.html. */
export function icon(name: string): SVGElement {
  const namespace = 'http://www.w3.org/2000/svg';
  const svg = document.createElementNS(namespace, 'svg');
  svg.setAttribute('class', 'icon');
  svg.setAttribute('aria-hidden', 'true');
  svg.appendChild(document.createElementNS(namespace, 'use')).setAttribute('href', `#icon-${name}`);
  return svg;
}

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

export function table(headings: string[], rows: HTMLElement[][]): HTMLElement {
  const head = h('tr', {}, ...headings.map((heading) => h('th', { scope: 'col' }, heading)));
  return h('table', {}, h('thead', {}, head), h('tbody', {}, ...rows.map((cells) => h('tr', {}, ...cells))));
}
