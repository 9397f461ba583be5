import { Failure } from '../../notation/index.ts';
import { Control } from '../../service/control.ts';
import { print } from '../terminal.ts';

export async function reload(file: string): Promise<void> {
  const results = await new Control(file).ask('reload').catch((error: unknown) => {
    if (!(error instanceof Failure) || error.kind !== 'badInput') throw error;
    throw new Failure(error.kind, `${error.message}\nNothing was reloaded; the previous config stays in force.`);
  });
  for (const { applied, needRestart } of results) {
    print(applied.length > 0 ? `Reloaded. Applied: ${applied.join(', ')}` : 'Reloaded. Nothing to apply.');
    if (needRestart.length > 0) print(`Changed, but in force only after a restart: ${needRestart.join(', ')}`);
  }
}
