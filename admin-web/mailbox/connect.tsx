import { Stack, Tabs, Text } from '@mantine/core';
import type { ReactElement } from 'react';
import { useApi } from '../api/index.ts';
import { Copyable } from '../directory/secrets.tsx';
import { texts } from '../language/index.ts';
import { useQueryParameter, useWho } from '../shell/index.ts';
import { Loaded, Page, Panel } from '../ui/index.ts';
import { titles } from './pages.ts';
import { snippetsFor } from './snippets.ts';

const t = texts({
  en: {
    about:
      'Each example sends "Hello" to your own address, and then takes the first message out of your inbox for good, so run it while no other waits. Put your password into the variable AOS2_PASSWORD.',
    tls: "This node speaks TLS. Its administrator has the CA's certificate, ca.crt, and the same as a trust store for Java, ca.p12.",
    clients: {
      command: ['Command line', 'The aos2 command also sends files, and writes what it receives into a folder.'],
      rest: ['REST', 'Any HTTP client will do. Without autoAck, a message is kept until you acknowledge it.'],
      typescript: ['TypeScript', 'The package aos2, for Node.js 20.19 or later.'],
      java: ['Java', 'The Maven artifact aos2:aos2-client, for Java 17 or later.'],
      cpp: ['C++', 'The CMake target aos2::client, for C++17 with Qpid Proton.'],
      qpid: ['JMS: Qpid', 'The Maven artifact org.apache.qpid:qpid-jms-client.'],
      artemis: ['JMS: Artemis', 'The Maven artifact artemis-jakarta-client of Apache Artemis.'],
    },
  },
  ru: {
    about:
      'Каждый пример отправляет «Hello» на ваш адрес и навсегда забирает первое сообщение из входящих, поэтому запускайте его, когда там пусто. Поместите свой пароль в переменную AOS2_PASSWORD.',
    tls: 'Узел работает по TLS. Сертификат удостоверяющего центра ca.crt и хранилище для Java ca.p12 выдаёт администратор.',
    clients: {
      command: ['Командная строка', 'Команда aos2 также отправляет файлы и сохраняет полученное в папку.'],
      rest: ['REST', 'Подойдёт любой HTTP-клиент. Без autoAck сообщение хранится до подтверждения.'],
      typescript: ['TypeScript', 'Пакет aos2, для Node.js 20.19 и новее.'],
      java: ['Java', 'Артефакт Maven aos2:aos2-client, для Java 17 и новее.'],
      cpp: ['C++', 'Цель CMake aos2::client, для C++17 с Qpid Proton.'],
      qpid: ['JMS: Qpid', 'Артефакт Maven org.apache.qpid:qpid-jms-client.'],
      artemis: ['JMS: Artemis', 'Артефакт Maven artemis-jakarta-client из Apache Artemis.'],
    },
  },
});

type Client = keyof typeof t.clients;

export default function Connect(): ReactElement {
  const { name: address } = useWho();
  const [asked, setClient] = useQueryParameter('client', 'command');
  const client = (Object.hasOwn(t.clients, asked) ? asked : 'command') as Client;
  const [label = '', needs] = t.clients[client];
  return (
    <Page title={titles.connect} about={t.about}>
      <Loaded query={useApi('GET /api/endpoint')}>
        {({ host = location.hostname, port, tls }) => (
          <Panel>
            <Tabs value={client} onChange={setClient}>
              <Tabs.List>
                {Object.entries(t.clients).map(([value, [title]]) => (
                  <Tabs.Tab key={value} value={value}>
                    {title}
                  </Tabs.Tab>
                ))}
              </Tabs.List>
              <Tabs.Panel value={client} pt="md">
                <Stack gap="sm">
                  <Text size="sm">
                    {needs} {(client === 'rest' ? location.protocol === 'https:' : tls) && t.tls}
                  </Text>
                  <Copyable
                    label={label}
                    text={snippetsFor({ address, listener: `${host}:${port}`, tls, origin: location.origin })[client]}
                  />
                </Stack>
              </Tabs.Panel>
            </Tabs>
          </Panel>
        )}
      </Loaded>
    </Page>
  );
}
