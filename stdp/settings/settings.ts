export interface StdpTuning {
  /** Messages sent to a peer and not yet acknowledged. */
  readonly window: number;
  /** Silence after which a peer is sent a test. */
  readonly testIntervalMs: number;
  /** How long a peer may take to acknowledge a message, or to answer a test or a connect request. */
  readonly answerTimeoutMs: number;
  readonly messageBytesMax: number;
}

export const WINDOW_MAX = 1000;

/** Nothing is known of what peers can take, so they get one message at a time. */
export const DEFAULT_TUNING: StdpTuning = {
  window: 1,
  testIntervalMs: 30_000,
  answerTimeoutMs: 60_000,
  messageBytesMax: 4 * 2 ** 20,
};

export interface NodeSettings extends Partial<StdpTuning> {
  readonly id: string;
  /** Ids other than those of this node's terminals. */
  readonly ids?: readonly { readonly id: string; readonly address: string }[] | undefined;
  /** Stands for the senders that have no id. */
  readonly defaultSender?: string | undefined;
}

/** A subscriber that speaks STDP. It either dials the node, `from` one of these networks, or is dialled. */
export interface TerminalSettings {
  readonly id: string;
  readonly from?: readonly string[] | undefined;
  readonly connect?: { readonly host: string; readonly port: number } | undefined;
  /** Whether the server at `connect` speaks TLS. */
  readonly tls?: boolean | undefined;
  /** The id by which this peer knows the node, if not the node's own. */
  readonly nodeId?: string | undefined;
  readonly window?: number | undefined;
  /** Whether it never gives two messages one id, so that one which comes again can be dropped. */
  readonly uniqueIds?: boolean | undefined;
  readonly closed?: boolean | undefined;
}

/** Ids are valid, and none stands twice. */
export interface StdpSettings {
  readonly stdp?: NodeSettings | undefined;
  readonly subscribers: readonly { readonly address: string; readonly stdp?: TerminalSettings | undefined }[];
}

/** All that one terminal's connections depend on. */
export interface Channel extends TerminalSettings, StdpTuning {
  readonly address: string;
  readonly nodeId: string;
  readonly window: number;
}

export function channelsOf({ stdp, subscribers }: StdpSettings): Channel[] {
  if (!stdp) return [];
  const {
    window = DEFAULT_TUNING.window,
    testIntervalMs = DEFAULT_TUNING.testIntervalMs,
    answerTimeoutMs = DEFAULT_TUNING.answerTimeoutMs,
    messageBytesMax = DEFAULT_TUNING.messageBytesMax,
  } = stdp;
  const tuning = { testIntervalMs, answerTimeoutMs, messageBytesMax };
  return subscribers.flatMap(({ address, stdp: own }) =>
    own ? [{ ...own, ...tuning, address, nodeId: own.nodeId ?? stdp.id, window: own.window ?? window }] : [],
  );
}
