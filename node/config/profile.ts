import { accessSync } from 'node:fs';
import { checkProfile, type Profile } from '../../legacy-aos/profile/index.ts';
import { causeOf, Failure } from '../notation/index.ts';
import { explain, toProblems } from '../notation/shapes.ts';
import { profileSchema } from './profile-schema.ts';
import { Source } from './source.ts';

/** Reads and checks a legacy profile, or throws a failure with one line for each fault. */
export function loadProfile(file: string, environment: NodeJS.ProcessEnv = process.env): Profile {
  try {
    accessSync(file);
  } catch (error) {
    throw new Failure('badInput', `Cannot read the profile ${file} (${causeOf(error)}). See docs/legacy-profiles.md`);
  }
  const source = new Source(file, environment);
  const parsed = profileSchema.safeParse(source.data, { error: explain });
  if (!parsed.success) throw source.failure(parsed.error.issues.flatMap(toProblems));
  const faults = checkProfile(parsed.data);
  if (faults.length > 0) throw source.failure(faults);
  return parsed.data;
}
