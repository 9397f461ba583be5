import type { z } from 'zod';
import type { Message } from './message.ts';

export interface Fault {
  readonly kind: 'fault';
  readonly cause: string;
  /** A stable word for programs, such as `unknown-service`. */
  readonly code?: string | undefined;
  /** Set if the cause holds nothing of a body or a property, so that any auditor may see it. */
  readonly isPublic?: boolean | undefined;
  /** Where the original goes, instead of the flow's fault address. */
  readonly to?: string | undefined;
  /** Set by the engine: those of the message that failed. */
  readonly variables?: Message['variables'] | undefined;
}

/** A variable that gives later faults their `to`. */
export const FAULT_TO = 'fault to';
/** Starts the names of variables that become properties of the original when it goes to a fault address. */
export const FAULT_PROPERTY = 'fault property ';
/** A variable that has the original archived, for so many milliseconds, whatever becomes of it. */
export const ARCHIVE_MS = 'archive ms';

export type Result =
  /** On to the next step. */
  | { readonly kind: 'next'; readonly message: Message }
  /** Out of the flow. `to` is written as `stmq_to` is, and may hold local names. */
  | { readonly kind: 'send'; readonly message: Message; readonly to: string }
  /** The reason goes into the journal. */
  | { readonly kind: 'drop'; readonly reason: string; readonly variables?: Message['variables'] }
  | Fault;

/**
 * Several results keep their order. One fault voids all that the flow has made of the original message. To throw is
 * to fail with the error's message as the cause, and to return no result at all is a fault too.
 */
export type Results = Result | readonly Result[];

/** It is given one message at a time, in order. A promise holds up its own flow alone. */
export type Step = (message: Message) => Results | Promise<Results>;

export const next = (message: Message): Result => ({ kind: 'next', message });
export const send = (message: Message, to: string): Result => ({ kind: 'send', message, to });
export const drop = (reason: string): Result => ({ kind: 'drop', reason });
export const fault = (cause: string, more?: Pick<Fault, 'code' | 'to' | 'isPublic'>): Result => ({
  kind: 'fault',
  cause,
  ...more,
});

/**
 * `sandbox` is for all that reads a body or runs what a user wrote, and `main` for what needs tables or keeps state.
 * `any` runs where the step before it does.
 */
export type Place = 'main' | 'sandbox' | 'any';

/** One key, which names an `ExpressionKind`, and its settings: `{ xpath: '/a/b' }`. */
export type ExpressionConfig = Readonly<Record<string, unknown>>;

export interface Expression {
  /** As a condition. */
  test(message: Message): boolean | Promise<boolean>;
  /** As a key or a property. Undefined if it finds nothing. */
  value(message: Message): string | undefined | Promise<string | undefined>;
}

export interface ExpressionKind<Config = unknown> {
  readonly name: string;
  readonly schema: z.ZodType<Config>;
  readonly place: Exclude<Place, 'main'>;
  compile(config: Config, context: Context): Expression | Promise<Expression>;
}

export type Row = Readonly<Record<string, string>>;

/** A table of the directory, as it is at this moment. */
export interface Table {
  /** Changes with every row, so that what a step derives from the rows can be kept until then. */
  readonly revision: number;
  /** By the values of the table's key columns, in constant time. */
  get(key: readonly string[]): Row | undefined;
  rows(): Iterable<Row>;
}

export interface Context {
  /** The flow's address. */
  readonly flow: string;
  /** The flow's `namespaces`, by prefix. */
  readonly namespaces: Readonly<Record<string, string>>;
  /** All the files that are stored with the flow, by the names that it gives them. */
  readonly files: ReadonlyMap<string, Buffer>;
  /** Throws if the flow has no such file. */
  file(name: string): Buffer;
  /** As `file`, for one that must be in UTF-8. */
  text(name: string): string;
  expression(config: ExpressionConfig): Promise<Expression>;
  /** On the main thread alone. Ask for each message: a table comes, changes and goes while the flow runs. */
  table(name: string): Table | undefined;
  /** Set for a test or a probe, in which a step must neither wait nor leave a trace. */
  readonly isTrial: boolean;
  /** On the main thread alone. Ends early, by throwing, when the flow stops; the message then stays in its queue. */
  wait(delayMs: number): Promise<void>;
}

/** A step is written as one key, the kind's name, with its config: `- xslt: order.xsl`. */
export interface StepKind<Config = unknown> {
  readonly name: string;
  /** Scalars arrive as text (see shapes.ts). The result must survive `structuredClone`. */
  readonly schema: z.ZodType<Config>;
  place(config: Config): Place;
  /** Set if it runs code of the user's own, which only the config or an administrator of the whole node may bring. */
  readonly isPrivileged?: boolean;
  /**
   * The files that it names. The config and the commands read them from beside the YAML file into the flow's `files`,
   * which are stored and versioned with it. What they import in turn, the user lists in the flow's `include`.
   */
  files?(config: Config): readonly string[];
  /** The tables that it reads, which whoever stores the flow must be allowed to see. */
  tables?(config: Config): readonly string[];
  /** The table that it cannot work without, and how many key columns that must have. */
  needs?(config: Config): { readonly table: string; readonly keys: number; readonly isStored: boolean };
  /** Expressions that are evaluated just before the step, in the sandbox if need be, into `message.variables`. */
  reads?(config: Config): Readonly<Record<string, ExpressionConfig>>;
  /** Throws an error that names the cause, by which the whole flow is refused. Loads its libraries itself. */
  compile(config: Config, context: Context): Step | Promise<Step>;
}

export interface ProgramStep {
  readonly kind: string;
  /** As the kind's schema gave it. */
  readonly config: unknown;
  /** How faults and traces name it: `2 (xslt)`. */
  readonly title: string;
  readonly place: 'main' | 'sandbox';
}

/** One version of a flow, in a form that survives `structuredClone`. */
export interface Program {
  readonly flow: string;
  readonly steps: readonly ProgramStep[];
  readonly files: ReadonlyMap<string, Uint8Array>;
  readonly namespaces: Readonly<Record<string, string>>;
  /** For one message in one run of the sandbox, and for the flow's worker. */
  readonly limits: { readonly timeMs: number; readonly memoryBytes: number };
}

/** What a run of steps has made of one message: a single fault, or its other results in order. */
export type Outcome = readonly (Result & { readonly step: number })[];

/** A program whose sandbox steps are compiled, with `compileSteps`, away from the main thread. */
export interface Session {
  /**
   * Runs each message through the steps from `first` to before `end`, with `runSteps`, and gives an outcome for each.
   * A message that passes a limit gets a fault, and the others their results. Calls may overlap, and no session
   * delays another. Rejects only once it is closed.
   */
  run(first: number, end: number, messages: readonly Message[]): Promise<Outcome[]>;
  close(): Promise<void>;
}

/** Rejects with an error whose message is that of `compileSteps`, or names the limit that compiling passed. */
export type OpenSession = (program: Program) => Promise<Session>;
