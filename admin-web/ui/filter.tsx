import { TextInput, type TextInputProps } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { type ReactElement, useState } from 'react';
import { useQueryParameter } from '../shell/place.tsx';

const PAUSE_MS = 250;

/** A field whose text goes into the URL's query when the typing pauses. Read it with `useQueryParameter`. */
export function Filter({ parameter, ...rest }: TextInputProps & { parameter: string }): ReactElement {
  const [stored, store] = useQueryParameter(parameter);
  const [typed, setTyped] = useState<string>();
  const commit = useDebouncedCallback((text: string) => {
    store(text);
    setTyped(undefined);
  }, PAUSE_MS);
  return (
    <TextInput
      type="search"
      {...rest}
      value={typed ?? stored}
      onChange={({ currentTarget: { value } }) => {
        setTyped(value);
        commit(value);
      }}
    />
  );
}
