import assert from 'node:assert/strict';

/** Fetches the status page and every file that it links to or imports. Resolves to their headers, by path. */
export async function fetchPageFiles(url) {
  const files = new Map();
  const wanted = new Set([`${url}/`]);
  for (const address of wanted) {
    assert.ok(address.startsWith(`${url}/`), `${address} is an outside asset`);
    const response = await fetch(address);
    assert.equal(response.status, 200, address);
    files.set(new URL(address).pathname, response.headers);
    for (const [, link] of (await response.text()).matchAll(/(?: src="| href="| from '| import\(')([^#"'][^"']*)/g)) {
      wanted.add(new URL(link, address).href);
    }
  }
  return files;
}
