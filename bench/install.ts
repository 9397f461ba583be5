import { installPackages } from '../scripts/system.js';

/** Installs from the system's package manager unless `isPresent`. */
export function ensure(title: string, isPresent: () => boolean, packages: Parameters<typeof installPackages>[1]): void {
  if (isPresent()) return;
  installPackages(title, packages);
  if (!isPresent()) throw new Error(`The system's packages do not provide ${title}. Install it and run this again.`);
}
