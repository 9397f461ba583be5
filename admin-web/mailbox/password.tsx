import { Button, TextInput } from '@mantine/core';
import { type ReactElement, useState } from 'react';
import { useAction } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { useWho } from '../shell/index.ts';
import { Failure, notify, Page, Panel, submitting } from '../ui/index.ts';
import { titles } from './pages.ts';

const t = texts({
  en: {
    about:
      'A change closes the connections and the other sessions that used the old one, so give your programs the new one.',
    elsewhere: "A password that is in LDAP, or in the node's config file, is changed there.",
    current: 'Current password',
    password: 'New password',
    again: 'New password again',
    differs: 'It differs from the one above',
    change: 'Change the password',
    done: 'The password is changed',
  },
  ru: {
    about:
      'Смена пароля закроет соединения и другие сеансы со старым паролем, поэтому обновите его в своих программах.',
    elsewhere: 'Пароль из LDAP или из файла конфигурации узла меняется там же.',
    current: 'Текущий пароль',
    password: 'Новый пароль',
    again: 'Новый пароль ещё раз',
    differs: 'Пароли не совпадают',
    change: 'Сменить пароль',
    done: 'Пароль изменён',
  },
});

export default function Password(): ReactElement {
  const { mutate, error, isPending } = useAction('PUT /api/password');
  const [differs, setDiffers] = useState(false);
  const submit = (form: HTMLFormElement): void => {
    const { current = '', password = '', again } = Object.fromEntries(new FormData(form)) as Record<string, string>;
    const onSuccess = (): void => {
      form.reset();
      notify(t.done);
    };
    setDiffers(password !== again);
    if (password === again) mutate({ node: null, body: { current, password } }, { onSuccess });
  };
  const common = { type: 'password', required: true, withAsterisk: false, autoComplete: 'new-password' };
  return (
    <Page title={titles.password} about={`${t.about} ${t.elsewhere}`}>
      <form style={{ maxWidth: 440 }} onSubmit={submitting((_, element) => submit(element))}>
        <Panel title={useWho().name}>
          <TextInput {...common} name="current" label={t.current} autoComplete="current-password" />
          <TextInput {...common} name="password" label={t.password} />
          <TextInput {...common} name="again" label={t.again} error={differs && t.differs} />
          <Failure error={error} />
          <Button type="submit" w="fit-content" loading={isPending}>
            {t.change}
          </Button>
        </Panel>
      </form>
    </Page>
  );
}
