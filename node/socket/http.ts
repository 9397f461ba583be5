// An import reads every export, and in Node.js 22 and later one of node:http's then loads all of fetch: 10 MB.
export const http = process.getBuiltinModule('node:http');
export const https = process.getBuiltinModule('node:https');
