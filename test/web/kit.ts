import { readFileSync } from 'node:fs';

export const WSDL = readFileSync(new URL('rates.wsdl', import.meta.url), 'utf8');

/** Answers each request with what `answer` gives, if anything. Returns the requests so far. */
export async function respondWith(client, address, answer) {
  const [receiver, sender] = [await client.receiver(address), await client.sender()];
  const requests = [];
  receiver.on('message', async ({ message, delivery }) => {
    requests.push(message);
    delivery.accept();
    const reply = await answer(message);
    if (reply)
      await sender.post({ to: message.reply_to, correlation_id: message.message_id, ...reply }).catch(() => {});
  });
  receiver.add_credit(10_000);
  return requests;
}

/** Serves the WSDL's operation from the content of a SOAP body. */
export function quote({ body }) {
  const station = /station>([^<]*)</.exec(body)[1];
  if (station === 'nowhere') return { body: 'no <such> station', application_properties: { http_status: 404 } };
  return { body: `<?xml version="1.0"?><QuoteResponse xmlns="urn:rates"><price>${station}: 7</price></QuoteResponse>` };
}
