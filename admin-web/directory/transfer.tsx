import { Button, Checkbox, Group, NativeSelect, Stack, Text } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { urlOf, useAction } from '../api/index.ts';
import { language, texts } from '../language/index.ts';
import { useMay, useNode, useQueryParameter } from '../shell/index.ts';
import { Columns, Failure, Page, Panel } from '../ui/index.ts';
import { FilePicker } from './file-picker.tsx';
import { Job } from './job.tsx';
import { titles } from './pages.ts';

const t = texts({
  en: {
    import: 'Import subscribers',
    about:
      'A CSV file with a header row, such as: address, password, owner, contacts, send. All rows are imported or none, and the check changes nothing.',
    encoding: 'Encoding',
    update: 'Change the subscribers that exist; an empty cell then clears its value',
    check: 'Check',
    export: 'Export',
    exportAbout: 'No export holds passwords. The CSV file can be edited in a spreadsheet and imported again.',
    delimiter: 'Delimiter',
    delimiters: { comma: 'Comma', semicolon: 'Semicolon', tab: 'Tab' },
    withConfig: "Include the config file's entries",
    csv: 'Subscribers as CSV',
    json: 'Whole directory as JSON',
  },
  ru: {
    import: 'Импорт абонентов',
    about:
      'Файл CSV со строкой заголовков, например: Адрес, Пароль, Владелец, Контакты, Отправка. Импортируются все строки или ни одной; проверка ничего не меняет.',
    encoding: 'Кодировка',
    update: 'Изменять существующих абонентов; пустая ячейка очищает значение',
    check: 'Проверить',
    export: 'Экспорт',
    exportAbout: 'Пароли не выгружаются. Файл CSV можно отредактировать в электронной таблице и импортировать снова.',
    delimiter: 'Разделитель',
    delimiters: { comma: 'Запятая', semicolon: 'Точка с запятой', tab: 'Табуляция' },
    withConfig: 'Включить записи из файла конфигурации',
    csv: 'Абоненты в CSV',
    json: 'Весь справочник в JSON',
  },
});

export default function Transfer(): ReactElement {
  const [id, setId] = useQueryParameter('job');
  const [order, setOrder] = useState<{ file?: File; encoding: string; update: boolean }>({
    encoding: 'utf-8',
    update: false,
  });
  const { mutate, reset, error, isPending } = useAction('POST /api/import');
  const { file, ...query } = order;
  // A check holds only for what was checked, and that includes one whose answer is yet to come.
  const change = (keys: Partial<typeof order>): void => {
    setOrder({ ...order, ...keys });
    reset();
    setId(null);
  };
  const start = (dryRun: boolean): void => {
    if (file) mutate({ query: { ...query, dryRun }, body: file }, { onSuccess: (job) => setId(job.id) });
  };
  return (
    <Page title={titles.transfer}>
      <Columns>
        {useMay()('administrator') && (
          <Panel title={t.import}>
            <Text c="dimmed" size="sm">
              {t.about}
            </Text>
            <FilePicker file={file} accept=".csv,.tsv,.txt" onChange={(picked) => change({ file: picked })} />
            <Checkbox
              label={t.update}
              checked={order.update}
              onChange={({ currentTarget }) => change({ update: currentTarget.checked })}
            />
            <Group gap="xs" align="flex-end">
              <NativeSelect
                label={t.encoding}
                data={['utf-8', 'windows-1251', 'ibm866', 'koi8-r', 'utf-16le']}
                value={order.encoding}
                onChange={({ currentTarget }) => change({ encoding: currentTarget.value })}
              />
              <Button disabled={!file} loading={isPending} onClick={() => start(true)}>
                {t.check}
              </Button>
            </Group>
            <Failure error={error} />
          </Panel>
        )}
        <Export />
      </Columns>
      {id && <Job key={id} id={id} onImport={file && !isPending ? () => start(false) : undefined} />}
    </Page>
  );
}

function Export(): ReactElement {
  const node = useNode();
  const [withConfig, setWithConfig] = useState(false);
  // A Russian Excel takes the comma for a decimal point.
  const [delimiter, setDelimiter] = useState<keyof typeof t.delimiters>(language === 'ru' ? 'semicolon' : 'comma');
  return (
    <Panel title={t.export}>
      <Text c="dimmed" size="sm">
        {t.exportAbout}
      </Text>
      <Checkbox
        label={t.withConfig}
        checked={withConfig}
        onChange={({ currentTarget }) => setWithConfig(currentTarget.checked)}
      />
      <Stack gap="sm" align="flex-start">
        <Group gap="xs" align="flex-end">
          <NativeSelect
            label={t.delimiter}
            data={Object.entries(t.delimiters).map(([value, label]) => ({ value, label }))}
            value={delimiter}
            onChange={({ currentTarget }) => setDelimiter(currentTarget.value as typeof delimiter)}
          />
          <Button
            variant="default"
            component="a"
            download="subscribers.csv"
            href={urlOf('GET /api/export/subscribers.csv', { node, query: { withConfig, delimiter } })}
          >
            {t.csv}
          </Button>
        </Group>
        <Button
          variant="default"
          component="a"
          download="directory.json"
          href={urlOf('GET /api/export', { node, query: { withConfig } })}
        >
          {t.json}
        </Button>
      </Stack>
    </Panel>
  );
}
