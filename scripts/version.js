// `npm version` runs this. It copies the version in package.json to the files that cannot read it.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';

const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
const PLACES = {
  'deploy/helm/claude-vitals/Chart.yaml': /(?<=^(version|appVersion): )\S+/gm,
  'src/plugin/static/.claude-plugin/plugin.json': /(?<=^ {2}"version": ")[^"]+/gm,
  'openapi.json': /(?<=^ {4}"version": ")[^"]+/gm,
};
const NAMED = /(?<=claude-(vitals|agent):|claude-code-vitals-)\d+\.\d+\.\d+/g;

const files = execFileSync('git', ['ls-files', 'Dockerfile', 'README.md', 'deploy', 'docs/*.md'], { encoding: 'utf8' });
const places = {
  ...Object.fromEntries(
    files
      .trim()
      .split('\n')
      .map((file) => [file, NAMED]),
  ),
  ...PLACES,
};
const stale = [];
for (const [file, pattern] of Object.entries(places)) {
  const text = readFileSync(file, 'utf8');
  const wanted = text.replace(pattern, version);
  if (wanted === text) continue;
  if (process.argv.includes('--check')) stale.push(file);
  else writeFileSync(file, wanted);
}
if (stale.length > 0) throw new Error(`These do not say ${version}. Run node scripts/version.js: ${stale.join(' ')}`);
