import { Alert, Button, type ButtonProps, Group, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type ReactNode, useEffect, useState } from 'react';
import { Failure } from './states.tsx';
import { t } from './texts.ts';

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
  const [opener] = useState(document.activeElement as HTMLElement | null);
  useEffect(() => () => opener?.focus(), [opener]);
  return (
    <Modal opened onClose={onClose} title={title}>
      <Stack>
        <Alert color="yellow">{loss}</Alert>
        {children}
        <Failure error={error} />
        <Group justify="flex-end" gap="xs">
          <Button variant="default" onClick={onClose} data-autofocus>
            {t.cancel}
          </Button>
          <Button color={color} loading={isPending} onClick={() => mutate()}>
            {action}
          </Button>
        </Group>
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
