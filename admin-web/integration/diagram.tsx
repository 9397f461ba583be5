import type { ReactElement, ReactNode } from 'react';
import type { Schemas } from '../api/index.ts';
import { texts } from '../language/index.ts';
import { To } from '../shell/index.ts';
import classes from './integration.module.css';
import { pathOfEntry } from './stored.ts';

const t = texts({
  en: {
    label: 'Diagram of the flow',
    sent: 'Sent to its address',
    caught: 'Caught on the way to others',
    schedule: 'On a schedule',
    trigger: 'Started',
    events: { start: 'when the node becomes active', stop: 'when the node stops', operator: 'by an operator' },
    otherwise: 'otherwise',
    copy: 'a copy',
    dropped: 'Dropped',
    fault: 'Fault',
    byTable: 'Where the table says',
    byProcess: "The row's ROUTE_TO",
    noRow: 'no row',
    passed: 'Past the last step',
    original: 'A caught message goes to its recipient',
    nowhere: 'It has no recipient, which is a fault',
    onFault: 'If a step fails, the original goes to',
    dead: 'Dead letters',
    answered: 'The sender gets an answer',
    byRow: "In a process, the row's FAULT_ROUTE_TO goes first",
  },
  ru: {
    label: 'Схема потока',
    sent: 'Отправлено на адрес потока',
    caught: 'Перехвачено по пути к другим',
    schedule: 'По расписанию',
    trigger: 'Запуск',
    events: { start: 'когда узел становится активным', stop: 'при остановке узла', operator: 'оператором' },
    otherwise: 'иначе',
    copy: 'копия',
    dropped: 'Отбрасывается',
    fault: 'Сбой',
    byTable: 'Куда укажет таблица',
    byProcess: 'ROUTE_TO из строки',
    noRow: 'нет строки',
    passed: 'После последнего шага',
    original: 'Перехваченное уходит своему получателю',
    nowhere: 'Получателя нет, и это сбой',
    onFault: 'При сбое шага оригинал уходит в',
    dead: 'Недоставленные',
    answered: 'Отправитель получает ответ',
    byRow: 'В процессе сначала действует FAULT_ROUTE_TO из строки',
  },
});

const SETTINGS_LENGTH_MAX = 200;
const STOCK_QUEUE = 'MARS.BP_ROUTER.STOCK.TRANSIT';
/** No message goes on from these. */
const FINAL = ['to', 'route', 'lookup', 'finish', 'stockFilter'];
/** Their exits say all that they have. */
const TOLD_BY_EXITS = ['to', 'route', 'copy'];

type Flow = Schemas['Flow'];
type Rule = { when?: object; to?: unknown; drop?: string; fault?: string; table?: string; stock?: string };

interface Exit {
  when?: string;
  kind: 'end' | 'off' | 'bad';
  about?: string;
  target: ReactNode;
}

function brief(settings: unknown, depth = 0): string {
  if (typeof settings !== 'object' || settings === null) return String(settings ?? '');
  const parts = Object.entries(settings).map(
    ([key, value]) => `${Array.isArray(settings) ? '' : `${key}: `}${brief(value, depth + 1)}`,
  );
  const text = parts.join(', ');
  if (depth > 0) return Array.isArray(settings) ? `[${text}]` : `{ ${text} }`;
  return text.length > SETTINGS_LENGTH_MAX ? `${text.slice(0, SETTINGS_LENGTH_MAX)}…` : text;
}

function recipients(to: unknown): ReactNode {
  return [...new Set(String(to).split(/\s*,\s*/))].map((name) => (
    <div key={name}>
      <To path="/probe" query={{ to: name }}>
        {name}
      </To>
    </div>
  ));
}

function exitsOf(kind: string, settings: unknown): Exit[] {
  const given = (settings ?? {}) as Rule;
  const to = (target: unknown, when?: string): Exit => ({ when, kind: 'end', target: recipients(target) });
  const byTable = (name: string): Exit => ({
    kind: 'end',
    about: t.byTable,
    target: <To path={pathOfEntry('tables', name)}>{name}</To>,
  });
  switch (kind) {
    case 'to':
      return [to(settings)];
    case 'copy':
      return [to(given.to ?? settings, [t.copy, brief(given.when)].filter(Boolean).join(', '))];
    case 'filter':
      return [{ when: t.otherwise, kind: 'off', target: t.dropped }];
    case 'lookup':
      return [byTable(String(given.table))];
    case 'stockFilter':
      return [byTable('mars-destinations')];
    case 'process':
      return [to(given.stock ?? STOCK_QUEUE, t.noRow)];
    case 'finish':
      return [{ kind: 'end', target: <To path="/processes">{t.byProcess}</To> }];
    case 'route':
      return (settings as Rule[]).map((rule) => {
        const when = brief(rule.when) || t.otherwise;
        if (rule.to) return to(rule.to, when);
        return {
          when,
          kind: rule.drop ? 'off' : 'bad',
          about: rule.drop ? t.dropped : t.fault,
          target: rule.drop ?? rule.fault,
        };
      });
    default:
      return [];
  }
}

function sourcesOf({ address, intercept = [], triggers = [] }: Flow): [about: string, text: string][] {
  return [
    [t.sent, address],
    ...intercept.map((rule): [string, string] => [t.caught, brief(rule)]),
    ...triggers.map(({ on, cron, zone = '' }): [string, string] =>
      on ? [t.trigger, t.events[on]] : [t.schedule, `${cron} ${zone}`],
    ),
  ];
}

/** Lists in the order of the work, so a screen reader gets the same as the eye. */
export function Diagram({ flow }: { flow: Flow }): ReactElement {
  const steps = flow.steps.map((step, index) => {
    const [kind = '', settings] = typeof step === 'string' ? [step] : (Object.entries(step)[0] ?? []);
    return { number: index + 1, kind, settings };
  });
  const { to, answer } = flow.fault ?? {};
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section className={classes.diagram} aria-label={t.label} tabIndex={0}>
      <ul className={classes.sources}>
        {[...sourcesOf(flow).entries()].map(([place, [about, text]]) => (
          <li key={place}>
            <div className={classes.card} data-kind="end">
              <small>{about}</small>
              {text}
            </div>
          </li>
        ))}
      </ul>
      <div className={classes.faulting}>
        <ol className={classes.spine}>
          {steps.map((step) => (
            <Step key={step.number} {...step} />
          ))}
          {!steps.some(({ kind }) => FINAL.includes(kind)) && (
            <li>
              <div className={classes.card} data-kind={flow.intercept?.[0] ? 'end' : 'bad'}>
                <small>{t.passed}</small>
                {flow.intercept?.[0] ? t.original : t.nowhere}
              </div>
            </li>
          )}
        </ol>
      </div>
      <div className={classes.card} data-kind="bad" style={{ width: 368 }}>
        <small>{t.onFault}</small>
        {to ? recipients(to) : <To path="/dead-letters">{t.dead}</To>}
        {answer === true && <small>{t.answered}</small>}
        {steps.some(({ kind }) => kind === 'process') && <small>{t.byRow}</small>}
      </div>
    </section>
  );
}

function Step({ number, kind, settings }: { number: number; kind: string; settings: unknown }): ReactElement {
  const exits = exitsOf(kind, settings);
  return (
    <li>
      <div className={classes.card} data-step>
        <b>
          {number}. {kind}
        </b>
        {!TOLD_BY_EXITS.includes(kind) && <code>{brief(settings)}</code>}
      </div>
      {exits.length > 0 && (
        <ul className={classes.exits}>
          {[...exits.entries()].map(([place, exit]) => (
            <li key={place}>
              {exit.when && <span>{exit.when}</span>}
              <div className={classes.card} data-kind={exit.kind}>
                {exit.about && <small>{exit.about}</small>}
                {exit.target}
              </div>
            </li>
          ))}
        </ul>
      )}
    </li>
  );
}
