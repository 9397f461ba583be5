import type { Route } from './route.ts';

export const moveRoutes: readonly Route[] = [];
