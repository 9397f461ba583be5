// The config's schema imports this file, so each kind loads its libraries only when it is compiled.
import { z } from 'zod';
import { flag, section } from '../../notation/shapes.ts';
import { expression } from '../expression-schema.ts';
import { next, type StepKind } from '../step.ts';
import { UTF8 } from './charsets.ts';
import { recode } from './code-page.ts';
import { parseExact, parseUnambiguous } from './json/exact.ts';
import { jsonToXml } from './json/to-xml.ts';
import { splitLines } from './parts.ts';
import { readTelegram, writeTelegram } from './telegram.ts';
import { JSON_TYPE, textOf, withData, withText, XML } from './text.ts';

const filled = z.string().min(1);
const bigNumbers = z.enum(['refuse', 'text']).optional();

function sandboxed<Config>(kind: Omit<StepKind<Config>, 'place'>): StepKind {
  return { ...kind, place: () => 'sandbox' };
}

/** Settings whose main one may stand alone: `xslt: order.xsl`. */
function shortFor<Config>(key: keyof Config & string, schema: z.ZodType<Config>): z.ZodType<Config> {
  return z.union([filled.transform((value) => ({ [key]: value }) as Config), schema]);
}

function exactlyOne(...keys: string[]): [(config: object) => boolean, string] {
  return [(config) => keys.filter((key) => key in config).length === 1, `write exactly one of ${keys.join(', ')}`];
}

export const BODY_STEPS: readonly StepKind[] = [
  sandboxed({
    name: 'split',
    schema: z.union([
      z.literal('lines'),
      section({ xpath: filled.optional(), jsonata: filled.optional(), bigNumbers }).refine(
        ...exactlyOne('xpath', 'jsonata'),
      ),
    ]),
    async compile(config, context) {
      if (config === 'lines') return splitLines;
      if (config.xpath) return (await import('./xml/index.ts')).splitXml(config.xpath, context);
      return (await import('./json/jsonata.ts')).splitJson(config.jsonata as string, config.bigNumbers === 'text');
    },
  }),
  sandboxed({
    name: 'validate',
    schema: section({ xsd: filled.optional(), dtd: filled.optional(), jsonSchema: filled.optional() }).refine(
      ...exactlyOne('xsd', 'dtd', 'jsonSchema'),
    ),
    files: ({ xsd, dtd, jsonSchema }) => [(xsd ?? dtd ?? jsonSchema) as string],
    async compile({ xsd, dtd, jsonSchema }, context) {
      if (jsonSchema) return (await import('./json/schema.ts')).validateJson(jsonSchema, context);
      return (await import('./xml/index.ts')).validateXml(xsd ? 'xsd' : 'dtd', (xsd ?? dtd) as string, context);
    },
  }),
  sandboxed({
    name: 'xslt',
    schema: shortFor(
      'file',
      section({
        file: filled,
        parameters: z.record(z.string(), z.union([z.string(), expression])).optional(),
      }),
    ),
    files: ({ file }) => [file],
    compile: async ({ file, parameters = {} }, context) =>
      (await import('./xml/index.ts')).transformXml(file, parameters, context),
  }),
  sandboxed({
    name: 'jsonata',
    schema: shortFor(
      'expression',
      section({ expression: filled.optional(), file: filled.optional(), bigNumbers }).refine(
        ...exactlyOne('expression', 'file'),
      ),
    ),
    files: ({ file }) => (file ? [file] : []),
    async compile(config, context) {
      const source = config.expression ?? context.text(config.file as string);
      return (await import('./json/jsonata.ts')).transformJson(source, config.bigNumbers === 'text');
    },
  }),
  sandboxed({
    name: 'jsonToXml',
    schema: section({ root: filled.optional(), plain: flag.optional() }),
    compile: (options) => (message) =>
      next(withData(message, jsonToXml(parseExact(textOf(message)), options), XML, UTF8)),
  }),
  sandboxed({
    name: 'xmlToJson',
    schema: section({ root: filled.optional(), arrays: z.array(filled).optional() }),
    compile: async (options) => (await import('./xml/index.ts')).toJson(options),
  }),
  sandboxed({
    name: 'codePage',
    schema: shortFor('to', section({ to: filled, from: filled.optional() })),
    compile: ({ to, from }) => recode(to, from),
  }),
  sandboxed({
    name: 'telegramToJson',
    schema: section({}),
    compile: () => (message) => next(withText(message, JSON.stringify(readTelegram(textOf(message))), JSON_TYPE)),
  }),
  sandboxed({
    name: 'jsonToTelegram',
    schema: section({}),
    compile: () => (message) => next(withText(message, writeTelegram(parseUnambiguous(textOf(message))), 'text/plain')),
  }),
  sandboxed({
    name: 'module',
    isPrivileged: true,
    schema: shortFor('file', section({ file: filled, settings: z.record(z.string(), z.string()).optional() })),
    files: ({ file }) => [file],
    compile: async ({ file, settings = {} }, context) =>
      (await import('./module.ts')).runModule(file, settings, context),
  }),
];
