import assert from 'node:assert/strict';
import { test } from 'node:test';
import { parseClaudeCommand, resumeCommand } from '#dist/run/claude-command.js';
import { shell, writeFiles } from '../support/checks.js';

const ID = '3846bbe4-c606-4290-93d5-86d92d2709f8';
const parse = (line) => parseClaudeCommand(line.split(' '));

const REWRITES = [
  ['claude -p hi', 'claude -p hi --session-id NEW --settings OURS'],
  [`claude --session-id=${ID} -p hi`, `claude --session-id=${ID} -p hi --settings OURS`],
  [`claude -p hi -r ${ID}`, `claude -p hi -r ${ID} --settings OURS`],
  [`claude -p hi --resume=${ID}`, `claude -p hi --resume=${ID} --settings OURS`],
  [`claude -r ${ID} --fork-session`, `claude -r ${ID} --fork-session --session-id NEW --settings OURS`],
  ['claude -pc hi', 'claude -pc hi --fork-session --session-id NEW --settings OURS'],
  ['claude --resume nightly', 'claude --resume nightly --fork-session --session-id NEW --settings OURS'],
  ['claude --settings a.json -p hi --settings=b.json', 'claude -p hi --session-id NEW --settings OURS'],
  ['claude -p -- --continue', 'claude -p --session-id NEW --settings OURS -- --continue'],
  ['claude --append-system-prompt -c', 'claude --append-system-prompt -c --session-id NEW --settings OURS'],
  ['npm exec -- claude -p hi', 'npm exec -- claude -p hi --session-id NEW --settings OURS'],
  ['./agent.sh -p hi', './agent.sh -p hi --session-id NEW --settings OURS'],
];
for (const [given, expected] of REWRITES) {
  test(`${given} runs under an id that is known beforehand`, () => {
    const { argv, sessionId } = parse(given);
    assert.equal(argv('OURS').join(' '), expected.replace('NEW', sessionId));
    assert.equal(sessionId === ID, !expected.includes('NEW'));
  });
}

test("a wrapper's own words are told from Claude Code's", () => {
  for (const launcher of [
    '/opt/bin/claude',
    'npx -y @anthropic-ai/claude-code@2.1.358',
    'npx -p @anthropic-ai/claude-code claude',
    'npm exec @anthropic-ai/claude-code --',
    'ionice -c 3 claude',
    'sudo -u claude claude',
  ]) {
    const command = parse(`${launcher} -p claude`);
    assert.deepEqual([command.launcher.join(' '), command.forked], [launcher, false]);
  }
  assert.equal(parse('./agent.sh -p claude').launcher, undefined);
});

test('a command that run could not follow is refused', () => {
  assert.throws(() => parse('claude --bg hi'), /cannot be used with --bg/);
  assert.throws(() => parse('claude -p hi --settings'), /needs a file or JSON/);
  assert.throws(() => parseClaudeCommand(['bash', '-lc', 'claude -p hi']), /would not pass run's flags on/);
  assert.equal(parseClaudeCommand(['sh', '-c', 'claude "$@"', 'sh', '-p', 'hi']).forked, false);
});

test('the resume command works in a shell whatever the folder is called, and repeats no secret of a wrapper', () => {
  const folder = `it's $(a) "b"`;
  const root = writeFiles({ [`${folder}/claude`]: 'echo "$@"' });
  const { sessionId, launcher } = parse(`env KEY=secret ./claude --session-id ${ID}`);
  const line = resumeCommand(sessionId, `${root}/${folder}`, launcher);
  assert.doesNotMatch(line, /secret/);
  assert.equal(shell(root, `chmod +x */claude; ${line}`), `--resume ${ID}`);
});
