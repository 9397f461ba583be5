export * from './chart.tsx';
export * from './confirm.tsx';
export * from './filter.tsx';
export * from './list.tsx';
export * from './notices.tsx';
export * from './page.tsx';
export * from './states.tsx';
export * from './times.tsx';
