import type { Schemas } from '../api/index.ts';
import { texts } from '../language/index.ts';

/** What several of a subscriber's views say. */
export const words = texts({
  en: {
    time: 'Time',
    from: 'From',
    to: 'To',
    type: 'Type',
    size: 'Size',
    id: 'Message id',
    replyTo: 'Reply to',
    correlationId: 'Correlation id',
    file: 'File',
    notice: 'Notice',
  },
  ru: {
    time: 'Время',
    from: 'Отправитель',
    to: 'Кому',
    type: 'Тип',
    size: 'Размер',
    id: 'Идентификатор',
    replyTo: 'Адрес для ответа',
    correlationId: 'Идентификатор корреляции',
    file: 'Файл',
    notice: 'Уведомление',
  },
});

export type Letter = Schemas['InboxMessage'];

export function fileNameOf({ content }: Letter): string | undefined {
  return content?.properties.find(({ name }) => name === 'file_name')?.text;
}
