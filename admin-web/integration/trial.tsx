import { Button, CloseButton, Group, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, useState } from 'react';
import { api, type Schemas } from '../api/index.ts';
import { BodyViewer } from '../body/index.ts';
import { FilePicker } from '../directory/file-picker.tsx';
import { texts } from '../language/index.ts';
import { useNode, useQueryParameter } from '../shell/index.ts';
import { Columns, Facts, Failure, Panel, Status, submitting, textOf } from '../ui/index.ts';
import { t as flowTexts } from './flow-texts.ts';
import classes from './integration.module.css';
import { parseProperties } from './yaml.ts';

const t = texts({
  en: {
    about: 'Nothing is stored or sent, and recipients are not looked up.',
    body: 'Body',
    fields: { from: 'Sender', to: 'Recipient, if caught', type: 'Type', contentType: 'Content type' },
    run: 'Run the sample',
    noFile: 'Use the text instead',
    tooLarge: 'A sample may take 2 MiB',
    result: 'Result',
    step: 'Step',
    outcome: 'Outcome',
    kinds: { next: 'Goes on', send: 'Sent', drop: 'Dropped', fault: 'Fault' },
    more: (count: number) => `And ${count} more`,
    cut: 'Only the start of the body is shown',
    message: 'The message',
  },
  ru: {
    about: 'Ничего не сохраняется и не отправляется; наличие получателей не проверяется.',
    body: 'Тело',
    fields: { from: 'Отправитель', to: 'Получатель при перехвате', type: 'Тип', contentType: 'Тип содержимого' },
    run: 'Прогнать образец',
    noFile: 'Вернуться к тексту',
    tooLarge: 'Образец может занимать не больше 2 МиБ',
    result: 'Результат',
    step: 'Шаг',
    outcome: 'Итог',
    kinds: { next: 'Идёт дальше', send: 'Отправлено', drop: 'Отброшено', fault: 'Сбой' },
    more: (count) => `И ещё ${count}`,
    cut: 'Показано только начало тела',
    message: 'Сообщение',
  },
});

const SAMPLE_BYTES_MAX = 2 ** 21;
const TONES = { next: 'neutral', send: 'good', drop: 'warning', fault: 'bad' } as const;

type Made = Omit<Schemas['FlowTrial']['outcome'], 'failed'>;

export function base64Of(bytes: ArrayBuffer): string {
  return btoa(Array.from(new Uint8Array(bytes), (byte) => String.fromCharCode(byte)).join(''));
}

/** Runs a sample through a stored flow, given by its address, or through a draft. */
export function Trial({ flow }: { flow: string | Record<string, unknown> | undefined }): ReactElement {
  const node = useNode();
  const [file, setFile] = useState<File>();
  const [givenProperties] = useQueryParameter('properties');
  const [givenType] = useQueryParameter('type');
  const [givenSender] = useQueryParameter('from');
  const given: Record<string, string> = { type: givenType, from: givenSender };
  const { mutate, data, error, isPending } = useMutation({
    async mutationFn(form: FormData) {
      if (file && file.size > SAMPLE_BYTES_MAX) throw new Error(t.tooLarge);
      const sample = {
        ...Object.fromEntries(Object.keys(t.fields).map((name) => [name, textOf(form, name)])),
        ...(file ? { base64: base64Of(await file.arrayBuffer()) } : { text: String(form.get('text')) }),
        properties: parseProperties(String(form.get('properties')), 'core'),
      };
      return api('POST /api/flow-tests', { node, body: { flow: flow ?? '', sample } });
    },
  });
  return (
    <div>
      <Columns minWidth={440}>
        <Panel title={flowTexts.trial}>
          <form onSubmit={submitting((form) => mutate(form))}>
            <Stack gap="sm">
              <Textarea name="text" label={t.body} rows={4} resize="vertical" spellCheck={false} disabled={!!file} />
              <Group gap="xs">
                <FilePicker file={file} onChange={setFile} />
                {file && <CloseButton aria-label={t.noFile} onClick={() => setFile(undefined)} />}
              </Group>
              <Columns minWidth={200}>
                {Object.entries(t.fields).map(([name, label]) => (
                  <TextInput key={name} name={name} label={label} defaultValue={given[name]} spellCheck={false} />
                ))}
              </Columns>
              <Textarea
                name="properties"
                label={flowTexts.properties}
                description={flowTexts.propertiesHint}
                defaultValue={givenProperties}
                resize="vertical"
              />
              <Group gap="sm" wrap="nowrap">
                <Button type="submit" flex="none" disabled={!flow} loading={isPending}>
                  {t.run}
                </Button>
                <Text size="xs" c="dimmed">
                  {t.about}
                </Text>
              </Group>
              <Failure error={error} />
            </Stack>
          </form>
        </Panel>
        {data && (
          <Panel title={t.result}>
            {data.steps.map((step) => (
              <Results key={step.step} title={`${t.step} ${step.step}`} made={step} />
            ))}
            <Results title={t.outcome} made={data.outcome} isOpen />
          </Panel>
        )}
      </Columns>
    </div>
  );
}

function Results({ title, made, isOpen }: { title: string; made: Made; isOpen?: boolean }): ReactElement {
  return (
    <Stack gap={6} role="group" aria-label={title} className={classes.card} data-kind={isOpen && 'end'}>
      <b>{title}</b>
      {made.results.map((result, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: results have nothing but their order
        <Result key={index} result={result} isOpen={isOpen && index === 0} />
      ))}
      {made.moreResults && <small>{t.more(made.moreResults)}</small>}
    </Stack>
  );
}

function Result({ result, isOpen = false }: { result: Made['results'][number]; isOpen?: boolean }): ReactElement {
  const { kind, to, reason, text, base64, contentType, properties = {}, isCut } = result;
  const [isShown, setShown] = useState(isOpen);
  const body = base64 === undefined ? text : Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
  return (
    <>
      <Group gap="xs">
        <Status tone={TONES[kind]}>{t.kinds[kind]}</Status>
        {to && <span>→ {to}</span>}
        {reason && <span lang="en">{reason}</span>}
        {body !== undefined && (
          <Button
            ml="auto"
            size="compact-xs"
            variant="default"
            aria-expanded={isShown}
            onClick={() => setShown(!isShown)}
          >
            {t.message}
          </Button>
        )}
      </Group>
      {isShown && body !== undefined && (
        <>
          <Facts of={Object.entries(properties)} />
          <BodyViewer body={body} contentType={contentType} />
          {isCut && <small>{t.cut}</small>}
        </>
      )}
    </>
  );
}
