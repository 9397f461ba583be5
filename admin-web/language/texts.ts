export type Language = 'en' | 'ru';

const STORED = 'aos2.language';

/** Fixed while the page lives, so that texts and formats are plain values. */
export const language: Language = (localStorage.getItem(STORED) ?? navigator.language).startsWith('ru') ? 'ru' : 'en';
/** British English has the 24-hour clock of a timetable. */
export const locale = { en: 'en-GB', ru: 'ru-RU' }[language];

export function switchLanguage(next: Language): void {
  localStorage.setItem(STORED, next);
  location.reload();
}

/** A text that takes values is a function. A key that either language lacks does not compile. */
export function texts<Texts extends object>(both: { en: Texts; ru: NoInfer<Texts> }): Texts {
  return both[language];
}

const rules = new Intl.PluralRules(locale);

/** The count and its noun: `plural(5, 'узел', 'узла', 'узлов')`, `plural(5, 'node', 'nodes')`. */
export function plural(count: number, one: string, few: string, many = few): string {
  const forms: Partial<Record<Intl.LDMLPluralRule, string>> = { one, many };
  return `${count.toLocaleString(locale)} ${forms[rules.select(count)] ?? few}`;
}

/** The word for one of the API's values, or the value itself if a newer node has one that this console lacks. */
export function wordFor(words: Readonly<Record<string, string>>, value: string): string {
  return Object.hasOwn(words, value) ? (words[value] as string) : value;
}
