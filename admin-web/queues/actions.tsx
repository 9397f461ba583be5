import { TextInput } from '@mantine/core';
import { useQueryClient } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { api, type Schemas } from '../api/index.ts';
import { useNode } from '../shell/index.ts';
import { ConfirmButton, notify } from '../ui/index.ts';
import type { QueueName } from './source.ts';
import { t } from './texts.ts';

export type Verb = 'retry' | 'move' | 'purge';
type Selection = Schemas['Selection'];

interface Props {
  verb: Verb;
  queue: QueueName;
  selection: Selection;
  /** The selection in words. */
  scope: string;
  disabled: boolean;
  onDone(): void;
}

function perform(
  { verb, queue: params, selection }: Props,
  node: string | undefined,
  to: string,
): Promise<{ count: number }> {
  const isDead = params.kind === 'dead';
  if (verb === 'retry') return api('POST /api/dead-letters/retry', { node, body: selection });
  if (verb === 'purge') {
    const request = { node, params, body: selection };
    return isDead
      ? api('POST /api/dead-letters/purge', request)
      : api('POST /api/backlogs/{kind}/{name}/purge', request);
  }
  const request = { node, params, body: { ...selection, to } };
  return isDead ? api('POST /api/dead-letters/move', request) : api('POST /api/backlogs/{kind}/{name}/move', request);
}

export function Action(props: Props): ReactElement {
  const { verb, selection, scope, disabled, onDone } = props;
  const [to, setTo] = useState('');
  const node = useNode();
  const client = useQueryClient();
  const confirm = async (): Promise<void> => {
    const { count } = await perform(props, node, to.trim());
    notify(t.done[verb](count), count > 0 ? 'good' : 'warning');
    onDone();
    void client.invalidateQueries();
  };
  return (
    <ConfirmButton
      button={{
        size: 'xs',
        disabled,
        ...(verb !== 'purge' && { variant: verb === 'retry' ? 'filled' : 'default', color: 'blue' }),
      }}
      title={t.questions[verb]}
      loss={`${scope} ${t.losses[verb]}`}
      action={(selection.ids ? t.verbs : t.allVerbs)[verb]}
      color={verb === 'purge' ? 'red' : 'blue'}
      onConfirm={confirm}
    >
      {verb === 'move' && (
        <TextInput label={t.target} value={to} onChange={(event) => setTo(event.currentTarget.value)} />
      )}
    </ConfirmButton>
  );
}
