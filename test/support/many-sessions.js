// A program under `run --program` that sends the hooks of as many finished sessions as its argument says.

const url = process.env.OTEL_EXPORTER_OTLP_ENDPOINT;
for (let count = Number(process.argv[2]); count > 0; count--) {
  for (const hook_event_name of ['UserPromptSubmit', 'Stop', 'SessionEnd']) {
    const body = JSON.stringify({ session_id: `session-${count}`, hook_event_name });
    await fetch(`${url}/v1/hooks`, { method: 'POST', headers: { 'content-type': 'application/json' }, body });
  }
}
