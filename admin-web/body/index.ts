export { Body, type Content, Properties } from './content.tsx';
export { BodyViewer } from './viewer.tsx';
