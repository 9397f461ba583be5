import { createTheme } from '@mantine/core';
import { t } from '../ui/texts.ts';

/** Locking the scroll would write a style element. */
const dialog = { defaultProps: { lockScroll: false, closeButtonProps: { 'aria-label': t.close } } };

export const theme = createTheme({
  respectReducedMotion: true,
  components: {
    Modal: dialog,
    Drawer: { defaultProps: { ...dialog.defaultProps, position: 'right' } },
    Badge: { defaultProps: { variant: 'light', radius: 'sm', tt: 'none', fw: 600 } },
    Paper: { defaultProps: { radius: 'md' } },
    Anchor: { defaultProps: { underline: 'hover' } },
  },
});
