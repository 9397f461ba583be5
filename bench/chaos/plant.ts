import { Inbox } from './clients/records.ts';
import { type Answer, post, record } from './clients/rest.ts';
import { parentOf, SLEEPER } from './layout.ts';
import { PASSWORD } from './postgres.ts';
import type { Tree } from './tree.ts';
import { until } from './waiting.ts';

/**
 * Does to a real queue what a faulty node might, behind the backs of the clients that write histories. Of its first
 * four messages one is lost after a delivery that is not acknowledged, one is lost unseen, one goes to the tail twice,
 * and one goes there with a changed body.
 */
export async function plant(tree: Tree): Promise<void> {
  const queue = `/queues/${SLEEPER.address}`;
  const ask = async (subscriber: string, path: string, body: string, status: number): Promise<Answer> => {
    const { member } = await tree.site(parentOf(subscriber)).active();
    let answer: Answer | undefined;
    await until(`${path} answers ${status}`, async () => {
      answer = await post(member.ports.http, `${subscriber}:${PASSWORD}`, path, body);
      return answer.status === status;
    });
    return answer as Answer;
  };
  const selector = encodeURIComponent("stmq_from = 'RZD.MSK.TULA.CORE' AND JMSPriority = 4");
  const take = (): Promise<Answer> =>
    ask(SLEEPER.address, `${queue}/receive`, `autoAck=true&selector=${selector}`, 200);
  // The subscriber has not connected yet, so its history can begin here.
  const inbox = new Inbox({ folder: tree.histories, address: SLEEPER.address });
  inbox.connected();
  record(inbox, await take());
  inbox.flush();
  await take();
  const [repeated, changed] = [await take(), await take()];
  for (const body of [repeated.body, repeated.body, `${changed.body}!`])
    await ask('RZD.MSK.TULA.CORE', queue, body, 201);
}
