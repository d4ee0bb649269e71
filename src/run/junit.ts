import { printable } from '../client/printable.js';

export interface TestCase {
  name: string;
  durationMs?: number;
  failure?: string;
  detail?: string;
}

const xml = (text: string) =>
  printable(text)
    .replace(/[\uFFFE\uFFFF]/g, '\uFFFD')
    .replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);

function testCase({ name, durationMs = 0, failure, detail = '' }: TestCase): string {
  const text = detail.split('\n').map(xml).join('\n');
  const passed = text && `<system-out>${text}</system-out>`;
  const body = failure === undefined ? passed : `<failure message="${xml(failure)}">${text || xml(failure)}</failure>`;
  return `    <testcase classname="claude-vitals" name="${xml(name)}" time="${durationMs / 1000}">${body}</testcase>`;
}

export function junitOf(cases: TestCase[]): string {
  const counts = `tests="${cases.length}" failures="${cases.filter(({ failure }) => failure !== undefined).length}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="claude-vitals" ${counts}>`,
    ...cases.map(testCase),
    '  </testsuite>',
    '</testsuites>\n',
  ].join('\n');
}
