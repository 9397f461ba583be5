import { section } from '../../notation/shapes.ts';
import { throttle } from '../routing/pace.ts';
import { fault, type Step, type StepKind } from '../step.ts';
import { Headers } from './headers.ts';

const PROCESSES_MAX = 10_000;
const RATE = /^\d{1,9}([.,]\d{1,9})?$/;
const RATE_MIN = 0.001;

/** THROTTLE: `HKey1` messages a second for each process. */
export const processThrottle: StepKind = {
  name: 'processThrottle',
  schema: section({}),
  place: () => 'main',
  compile(_, context) {
    const paces = new Map<string, { rate: number; step: Step }>();
    return (message) => {
      const headers = new Headers(message);
      const [process, written] = [headers.get('HBPID'), headers.get('HKey1')];
      const rate = RATE.test(written) ? Number(written.replace(',', '.')) : 0;
      if (rate < RATE_MIN)
        return fault(`KEY1 must give the messages a second, from ${RATE_MIN} up`, { code: 'no-rate' });
      let pace = paces.get(process);
      if (pace?.rate !== rate) {
        if (paces.size >= PROCESSES_MAX) paces.clear();
        pace = { rate, step: throttle.compile(1000 / rate, context) as Step };
        paces.set(process, pace);
      }
      return pace.step(message);
    };
  },
};
