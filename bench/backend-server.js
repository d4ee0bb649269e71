// An OTLP backend that takes everything and reads nothing. A GET says how many requests it has taken.
import { createServer } from 'node:http';

let taken = 0;
const server = createServer((request, response) => {
  if (request.method === 'GET') return response.end(String(taken));
  request.resume().on('end', () => {
    taken++;
    response.end();
  });
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
