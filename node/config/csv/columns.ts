import { isAddress } from '../../message/index.ts';
import { nearest } from '../../notation/index.ts';
import { readAmount, readFlag, readLine, readList, readPrefixes, readSecret, writeList } from './cells.ts';

export type CellValue = string | string[];

interface Kind {
  read(cell: string, delimiter: string): CellValue;
  write(value: unknown): string;
}

export interface Column extends Kind {
  /** Its key in a subscriber's entry, and the section that holds the key. */
  readonly name: string;
  readonly section: 'rights' | 'queue' | 'limits' | undefined;
  /** It is never written, and an empty cell keeps what there is. */
  readonly isSecret: boolean;
  readonly titles: readonly string[];
}

const line: Kind = { read: readLine, write: String };
const secret: Kind = { read: readSecret, write: () => '' };
const amount: Kind = { read: readAmount, write: String };
const flag: Kind = { read: readFlag, write: (value) => String(value).toUpperCase() };
const list: Kind = { read: readList, write: (items) => writeList(items as string[], readList) };
const prefixes: Kind = { read: readPrefixes, write: (items) => writeList(items as string[], readPrefixes) };

function column(path: string, kind: Kind, ...titles: string[]): Column {
  const [name = path, section] = path.split('.').reverse() as [string, Column['section']];
  return { ...kind, name, section, isSecret: kind === secret, titles: [name, path, ...titles] };
}

export const ADDRESS = column('address', line, 'subscriber', 'адрес', 'абонент', 'адрес абонента');

export const COLUMNS: readonly Column[] = [
  ADDRESS,
  column('login', line, 'user name', 'логин', 'имя пользователя'),
  column('password', secret, 'пароль'),
  column('passwordHash', secret, 'хеш пароля', 'хэш пароля'),
  column('ldap', flag),
  column('certificate', flag, 'сертификат'),
  column('fingerprints', list, 'отпечатки'),
  column('owner', line, 'владелец', 'ответственный'),
  column('contacts', list, 'contact', 'контакты', 'контакт'),
  column('rights.send', prefixes, 'отправка'),
  column('rights.receive', prefixes, 'получение', 'приём'),
  column('rights.subscribe', prefixes, 'подписка'),
  column('rights.broadcast', prefixes, 'рассылка'),
  column('queue.maxSize', amount, 'макс. размер'),
  column('queue.maxMessages', amount, 'макс. сообщений'),
  column('queue.maxAttempts', amount, 'макс. попыток'),
  column('queue.retryDelay', amount, 'задержка повтора'),
  column('queue.maxRetryDelay', amount, 'макс. задержка повтора'),
  column('queue.nodeProperties', flag, 'свойства узла'),
  column('limits.connections', amount, 'макс. соединений'),
  column('limits.links', amount, 'макс. каналов'),
  column('limits.messageSize', amount, 'макс. размер сообщения'),
  column('limits.transactionSize', amount, 'макс. размер транзакции'),
  column('limits.rate', amount, 'макс. сообщений в секунду'),
  column('createdBy', line, 'создатель'),
];

const TITLE_LENGTH_MAX = 60;

/** The columns of one kind of file. The first is the one by which its header is found. */
export class Layout {
  readonly columns: readonly Column[];
  /** What a row is. */
  readonly noun: string;
  /** Tells a row from a title above the header, by its cell in the first column and its count of filled cells. */
  readonly isRow: (first: string, filled: number) => boolean;
  private readonly byTitle: ReadonlyMap<string, Column>;

  constructor(columns: readonly Column[], noun: string, isRow: Layout['isRow']) {
    this.columns = columns;
    this.noun = noun;
    this.isRow = isRow;
    this.byTitle = new Map(columns.flatMap((each) => each.titles.map((title) => [bare(title), each])));
  }

  get first(): Column {
    return this.columns[0] as Column;
  }

  titled(title: string): Column | undefined {
    return title.length > TITLE_LENGTH_MAX ? undefined : this.byTitle.get(bare(title));
  }

  unknownTitle(title: string): string {
    const shown = title.trim().slice(0, TITLE_LENGTH_MAX);
    const meant = nearest(
      shown,
      this.columns.flatMap(({ titles }) => titles),
    );
    const remedy = meant
      ? `did you mean "${meant}"?`
      : `remove it; the columns are ${this.columns.map(({ name }) => name).join(', ')}`;
    return `unknown column "${shown}"; ${remedy}`;
  }
}

export const SUBSCRIBERS = new Layout(
  COLUMNS,
  'subscriber',
  (address, filled) => /^[A-Za-z].*\./.test(address) && isAddress(address) && filled > 1,
);

function bare(title: string): string {
  return title
    .normalize('NFKC')
    .toLowerCase()
    .replaceAll('ё', 'е')
    .replace(/[^\p{L}\p{N}]/gu, '');
}
