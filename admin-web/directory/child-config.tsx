import { Alert, Button, Group, Modal, NativeSelect, Stack, Text, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { type Answer, useApi } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { useNode } from '../shell/index.ts';
import { Loaded } from '../ui/index.ts';
import { type ChildPlan, childYaml, isLoopback } from './child-yaml.ts';
import type { Entry } from './collections.ts';
import { Copyable, randomText } from './secrets.tsx';
import { words } from './words.ts';

const t = texts({
  en: {
    title: (node: string) => `The config of ${node}`,
    about: 'Save it as aos2.yaml on the machine of the new node, and run "aos2 start" in that folder.',
    running:
      'If the node has a config already, copy only parent.password into it: this file would replace its admins, its data folder and all else.',
    once: 'Its passwords are shown this once.',
    plain: 'This node has no TLS, so the password and the messages would cross the network in the clear.',
    files: 'Put the files that "tls" names beside it; "aos2 pki" makes them.',
    url: 'How it reaches this node',
    amqp: 'Its AMQP port',
    http: 'Its HTTP port',
    role: 'Role of our admins there',
    none: 'None',
    download: 'Download aos2.yaml',
  },
  ru: {
    title: (node) => `Конфигурация узла ${node}`,
    about: 'Сохраните её как aos2.yaml на машине нового узла и выполните в этой папке «aos2 start».',
    running:
      'Если у узла уже есть конфигурация, перенесите в неё только parent.password: этот файл заменил бы администраторов, папку данных и всё остальное.',
    once: 'Пароли показываются один раз.',
    plain: 'На этом узле нет TLS, поэтому пароль и сообщения пойдут по сети в открытом виде.',
    files: 'Положите рядом файлы, указанные в «tls»; их создаёт «aos2 pki».',
    url: 'Адрес подключения к этому узлу',
    amqp: 'Его порт AMQP',
    http: 'Его порт HTTP',
    role: 'Роль наших администраторов',
    none: 'Нет доступа',
    download: 'Скачать aos2.yaml',
  },
});

export function ChildConfig({
  child,
  isNew,
  onClose,
}: {
  child: Entry;
  isNew: boolean;
  onClose(): void;
}): ReactElement {
  const endpoint = useApi('GET /api/endpoint');
  const parent = useApi('GET /api/whoami').data?.node;
  return (
    <Modal opened size="xl" closeOnClickOutside={false} onClose={onClose} title={t.title(String(child.node))}>
      {!isNew && (
        <Alert color="yellow" mb="md">
          {t.running}
        </Alert>
      )}
      <Loaded query={endpoint}>{(found) => parent && <Plan child={child} parent={parent} endpoint={found} />}</Loaded>
    </Modal>
  );
}

function Plan({
  child,
  parent,
  endpoint,
}: {
  child: Entry;
  parent: string;
  endpoint: Answer<'GET /api/endpoint'>;
}): ReactElement {
  // The browser knows the host only of the node that serves it.
  const host = useNode() === undefined ? location.hostname : 'PARENT-HOST';
  const [plan, setPlan] = useState((): ChildPlan => {
    const url = `${endpoint.tls ? 'amqps' : 'amqp'}://${endpoint.host ?? host}:${endpoint.port}`;
    // A parent on loopback shares its machine, where the usual ports are taken.
    const shift = isLoopback(url) ? 100 : 0;
    const ports = { amqpPort: 5672 + shift, httpPort: 8080 + shift };
    return {
      node: String(child.node),
      parent,
      url,
      password: child.password,
      adminPassword: randomText(),
      secretsKey: randomText() + randomText(),
      role: 'auditor',
      ...ports,
    };
  });
  const yaml = childYaml(plan);
  const isSecure = plan.url.startsWith('amqps:');
  const port = (key: 'amqpPort' | 'httpPort', label: string): ReactElement => (
    <TextInput
      type="number"
      w={120}
      label={label}
      value={plan[key] || ''}
      onChange={({ currentTarget }) => setPlan({ ...plan, [key]: Number(currentTarget.value) })}
    />
  );
  return (
    <Stack>
      <Text size="sm">
        {t.about} {isSecure && t.files} <b>{t.once}</b>
      </Text>
      <Group gap="xs" align="flex-end">
        <TextInput
          label={t.url}
          flex="1 1 220px"
          value={plan.url}
          onChange={({ currentTarget }) => setPlan({ ...plan, url: currentTarget.value })}
        />
        {port('amqpPort', t.amqp)}
        {port('httpPort', t.http)}
        <NativeSelect
          label={t.role}
          data={Object.entries({ '': t.none, ...words.roles }).map(([value, label]) => ({ value, label }))}
          value={plan.role}
          onChange={({ currentTarget }) => setPlan({ ...plan, role: currentTarget.value })}
        />
      </Group>
      {!isSecure && !isLoopback(plan.url) && <Alert color="yellow">{t.plain}</Alert>}
      <Copyable label="aos2.yaml" text={yaml}>
        <Button component="a" download="aos2.yaml" href={`data:application/yaml,${encodeURIComponent(yaml)}`}>
          {t.download}
        </Button>
      </Copyable>
    </Stack>
  );
}
