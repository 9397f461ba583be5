import { z } from 'zod';
import { ROLES } from '../directory/index.ts';
import { address, flag, section } from '../notation/shapes.ts';

const GRANTS_MAX = 100;

export const roles = z
  .array(section({ role: z.enum(ROLES), branch: address.optional(), readBodies: flag.optional() }))
  .max(GRANTS_MAX, `give at most ${GRANTS_MAX}`);
