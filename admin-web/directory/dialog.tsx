import { Button, Group, Modal, Stack } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, useState } from 'react';
import { Failure } from '../ui/index.ts';
import { words } from './words.ts';

interface Props {
  /** On the button that opens it. */
  label: string;
  title: string;
  action: string;
  /** The dialog closes on success, and shows a failure. */
  onSubmit(form: FormData): Promise<unknown>;
  children: ReactNode;
}

/** A button, and the small form that it opens. */
export function FormButton({ label, title, action, onSubmit, children }: Props): ReactElement {
  const [isOpen, setOpen] = useState(false);
  const { mutate, error, isPending, reset } = useMutation({ mutationFn: onSubmit, onSuccess: () => setOpen(false) });
  const close = (): void => {
    setOpen(false);
    reset();
  };
  return (
    <>
      <Button variant="default" onClick={() => setOpen(true)}>
        {label}
      </Button>
      <Modal opened={isOpen} size="lg" onClose={close} title={title}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            mutate(new FormData(event.currentTarget));
          }}
        >
          <Stack>
            {children}
            <Failure error={error} />
            <Group justify="flex-end" gap="xs">
              <Button variant="default" onClick={close}>
                {words.cancel}
              </Button>
              <Button type="submit" loading={isPending}>
                {action}
              </Button>
            </Group>
          </Stack>
        </form>
      </Modal>
    </>
  );
}

/** Nothing for a field that was left empty. */
export function textOf(form: FormData, name: string): string | undefined {
  return String(form.get(name) ?? '').trim() || undefined;
}
