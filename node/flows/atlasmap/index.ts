import { z } from 'zod';
import { section } from '../../notation/shapes.ts';
import { Headers } from '../mars/headers.ts';
import { fault, next, type StepKind } from '../step.ts';
import type { Mapper } from './mapper.ts';

const file = z.string().min(1);
const schema = z.union([file, section({ byKey: z.record(z.string(), z.union([file, z.array(file).min(1).max(2)])) })]);

/** One file, or the files that a business process names in `HKey1`, told apart by the format in `HKey2`. */
export const atlasmap: StepKind<z.output<typeof schema>> = {
  name: 'atlasmap',
  schema,
  place: () => 'sandbox',
  files: (config) => (typeof config === 'string' ? [config] : Object.values(config.byKey).flat()),
  async compile(config, context) {
    const { compileMapper } = await import('./mapper.ts');
    const compile = (name: string): Promise<Mapper> => compileMapper(name, context.file(name));
    if (typeof config === 'string') {
      const mapper = await compile(config);
      return (message) => next(mapper.apply(message));
    }
    const byKey = new Map<string, Mapper[]>();
    for (const [key, names] of Object.entries(config.byKey)) {
      const mappers = await Promise.all([names].flat().map(compile));
      if (mappers[0]?.reads === mappers[1]?.reads)
        throw new Error(`both files of ${key} read the same format; keep one`);
      byKey.set(key, mappers);
    }
    return (message) => {
      const headers = new Headers(message);
      const [key, format] = [headers.get('HKey1'), headers.get('HKey2').toLowerCase()];
      const mappers = byKey.get(key) ?? [];
      const mapper = mappers.find(({ reads }) => reads === format || (format === '' && mappers.length === 1));
      if (mapper) return next(mapper.apply(message));
      const wanted = `HKey1 ${JSON.stringify(key.slice(0, 200))} and HKey2 ${JSON.stringify(format.slice(0, 200))}`;
      return fault(`no mapping is bound to ${wanted}`, { code: 'no-mapping' });
    };
  },
};
