import { Button, type ButtonProps, Group, Modal, Stack } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, type SyntheticEvent, useEffect, useState } from 'react';
import { Failure } from './states.tsx';
import { t } from './texts.ts';

/** For a form's `onSubmit`. */
export function submitting(
  submit: (fields: FormData, form: HTMLFormElement) => void,
): (event: SyntheticEvent<HTMLFormElement>) => void {
  return (event) => {
    event.preventDefault();
    submit(new FormData(event.currentTarget), event.currentTarget);
  };
}

/** Nothing for a field that was left empty. */
export function textOf(form: FormData, name: string): string | undefined {
  return String(form.get(name) ?? '').trim() || undefined;
}

/** For a dialog that is open for as long as it is rendered, and so cannot give the focus back by itself. */
export function useFocusBack(): void {
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus(), [opener]);
}

interface ButtonsProps extends Pick<ButtonProps, 'color' | 'disabled' | 'loading'> {
  action: string;
  /** Without it, the action submits the form. */
  onAction?(): void;
  onCancel(): void;
  /** Enter then cancels. */
  isCautious?: boolean;
  /** Stand before the two. */
  children?: ReactNode;
}

/** The last line of a dialog. */
export function DialogButtons({
  action,
  onAction,
  onCancel,
  isCautious,
  children,
  ...look
}: ButtonsProps): ReactElement {
  return (
    <Group justify="flex-end" gap="xs">
      {children}
      <Button variant="default" onClick={onCancel} data-autofocus={isCautious}>
        {t.cancel}
      </Button>
      <Button {...look} type={onAction ? 'button' : 'submit'} onClick={() => onAction?.()}>
        {action}
      </Button>
    </Group>
  );
}

interface FormButtonProps {
  /** On the button that opens it. */
  label: string;
  title: string;
  action: string;
  /** The dialog closes on success, and shows a failure. */
  onSubmit(form: FormData): Promise<unknown>;
  children: ReactNode;
}

/** A button, and the small form that it opens. */
export function FormButton({ label, title, action, onSubmit, children }: FormButtonProps): ReactElement {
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
        <form onSubmit={submitting((form) => mutate(form))}>
          <Stack>
            {children}
            <Failure error={error} />
            <DialogButtons action={action} loading={isPending} onCancel={close} />
          </Stack>
        </form>
      </Modal>
    </>
  );
}
