export { backUp } from './backup.ts';
export { type Manifest, verifyBackup } from './manifest.ts';
export { checkBackup, restore } from './restore.ts';
