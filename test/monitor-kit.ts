import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';

/** Checks run often, and alerts clear soon. */
export const QUICK = { checkEveryMs: 20, clearAfterMs: 100, faultWindowMs: 60_000, historyStepMs: 200 };

/** A target for webhooks. `answer` gets the number of the request, and gives a status or nothing for silence. */
export async function startTarget(answer = (_number, _response) => 204, tls = undefined) {
  const posts = [];
  const serve = async (request, response) => {
    posts.push({ url: request.url, headers: request.headers, body: JSON.parse(await text(request)) });
    const status = answer(posts.length, response);
    if (status) response.writeHead(status).end();
  };
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}/hook/hidden-path`;
  const webhook = { url, secret: 'hidden-secret', secretHeader: 'X-Key', timeoutMs: 5000 };
  return { url, posts, webhook, told: () => posts.map(({ body }) => `${body.state} ${body.kind} ${body.subject}`) };
}

export const alertsOf = (node) => node.status().alerts.map(({ kind, subject }) => `${kind} ${subject}`);

/** Resolves once the node has made a whole check that began after this call. */
export async function checked(node) {
  const now = Date.now();
  await expect.poll(() => node.service.monitor.current().since, { interval: 10 }).toBeGreaterThan(now);
}

/** The values of a scrape, by name and labels, less the node's own label. */
export async function scrape(node) {
  const lines = (await (await fetch(`${await node.http()}/metrics`)).text()).split('\n');
  const samples = lines.filter((line) => /^\w/.test(line)).map((line) => /^(.*) (\S+)$/.exec(line));
  return Object.fromEntries(
    samples.map(([, name, value]) => [name.replace(/,?node="[^"]*"/, '').replace('{}', ''), Number(value)]),
  );
}
