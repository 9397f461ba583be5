import type { ReactElement, Ref } from 'react';
import classes from './integration.module.css';

const MARKS_MAX = 500;

interface Props {
  label: string;
  text: string;
  /** Numbers of lines, from 1. */
  marked?: readonly number[];
  tone?: 'bad' | 'good';
  /** Without it, the text is for reading. */
  onChange?(text: string): void;
  ref?: Ref<HTMLTextAreaElement>;
}

/** A text with numbered lines. The field is as large as its text, so that one frame scrolls it with its marks. */
export function CodeField({ label, text, marked = [], tone = 'bad', onChange, ref }: Props): ReactElement {
  const lines = text.split('\n');
  const widest = lines.reduce((most, line) => Math.max(most, line.length), 0);
  return (
    <div className={classes.code} data-editable={onChange !== undefined}>
      <div>
        {[...new Set(marked)].slice(0, MARKS_MAX).map((line) => (
          <i key={line} data-tone={tone} style={{ top: `calc(8px + ${line - 1}lh)` }} />
        ))}
        <pre aria-hidden>{lines.map((_, index) => index + 1).join('\n')}</pre>
        <textarea
          ref={ref}
          aria-label={label}
          aria-invalid={onChange && marked.length > 0}
          value={text}
          rows={lines.length}
          wrap="off"
          spellCheck={false}
          autoCapitalize="off"
          readOnly={!onChange}
          style={{ minWidth: `${widest + 4}ch` }}
          onChange={({ currentTarget }) => onChange?.(currentTarget.value)}
        />
      </div>
    </div>
  );
}

/** The numbers of the lines that the other text lacks. */
export function linesNotIn(text: string, other: string): number[] {
  const known = new Set(other.split('\n'));
  return text.split('\n').flatMap((line, index) => (known.has(line) ? [] : index + 1));
}
