import { DEMO_LIFETIME, type Played, playDemo } from '../demo/play.js';
import { clientFor, createCommand, urlOption } from './command.js';

function describe({ wanted, session }: Played): string {
  if (session?.state !== wanted)
    return `FAIL  ${wanted.padEnd(20)}the sidecar says ${session?.state ?? 'nothing of it'}`;
  const name = session.labels.workload ?? session.owner;
  return `ok    ${wanted.padEnd(20)}${session.reason.padEnd(13)} ${session.id.slice(0, 8)}  ${name}`;
}

export async function main(args: string[]): Promise<void> {
  const options = createCommand('demo', 'Play a synthetic session for each state through a running sidecar.')
    .addOption(urlOption())
    .option('--count', 'count them as real runs, in the history, the cost and the workloads: for a trial sidecar only')
    .addHelpText(
      'after',
      `\nThe sessions carry the label team=demo, can fire your alerts, and count in no history or cost. They and their incidents end after ${DEMO_LIFETIME}.`,
    )
    .parse(args, { from: 'user' })
    .opts();
  const api = clientFor(options);
  await api.info();

  console.log('Playing a session for each state…\n');
  const played = await playDemo(api, options.count);
  console.log(played.map(describe).join('\n'));
  console.log(`\nThe sessions carry the label team=demo and expire after ${DEMO_LIFETIME}. See them at ${api.url}/`);
  if (played.some(({ wanted, session }) => session?.state !== wanted)) process.exitCode = 1;
}
