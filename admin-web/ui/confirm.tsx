import { Alert, Button, type ButtonProps, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import type { ReactElement, ReactNode } from 'react';
import { DialogButtons, useFocusBack } from './forms.tsx';
import { Failure } from './states.tsx';

interface Question {
  title: string;
  /** What will be lost, in full sentences and with its count where that is known. */
  loss: ReactNode;
  /** The verb on the button. */
  action: string;
  /** Red, unless nothing is destroyed. */
  color?: 'red' | 'blue';
  /** The dialog closes on success, and shows a failure. */
  onConfirm(): Promise<unknown>;
  children?: ReactNode;
}

/** Open for as long as it is rendered. */
export function Confirm({
  title,
  loss,
  action,
  color = 'red',
  onConfirm,
  onClose,
  children,
}: Question & { onClose(): void }): ReactElement {
  const { mutate, error, isPending } = useMutation({ mutationFn: () => onConfirm(), onSuccess: () => onClose() });
  useFocusBack();
  return (
    <Modal opened onClose={onClose} title={title}>
      <Stack>
        <Alert color="yellow">{loss}</Alert>
        {children}
        <Failure error={error} />
        <DialogButtons
          action={action}
          color={color}
          loading={isPending}
          isCautious
          onAction={mutate}
          onCancel={onClose}
        />
      </Stack>
    </Modal>
  );
}

export function ConfirmButton({ button, ...question }: Question & { button?: ButtonProps }): ReactElement {
  const [isOpen, { open, close }] = useDisclosure();
  return (
    <>
      <Button variant="light" color="red" {...button} onClick={open}>
        {question.action}
      </Button>
      {isOpen && <Confirm {...question} onClose={close} />}
    </>
  );
}
