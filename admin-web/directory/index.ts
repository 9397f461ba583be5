export { AddButton, Editor, useEditorHref } from './editor.tsx';
export { RemoveButton } from './removal.tsx';
export { StateBadge } from './state.tsx';
export { show } from './values.tsx';
export { words } from './words.ts';
