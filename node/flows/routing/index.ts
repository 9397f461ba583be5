import type { StepKind } from '../step.ts';
import { lookup } from './lookup.ts';
import { delay, throttle } from './pace.ts';
import { read } from './read.ts';
import { copy, filter, route, to } from './route.ts';
import { set } from './set.ts';

export const ROUTING_STEPS: readonly StepKind[] = [route, to, copy, filter, set, lookup, throttle, delay, read];
