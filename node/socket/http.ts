// An import reads every export, and on a current Node.js one of node:http's then loads all of fetch: 12 MB.
export const http = process.getBuiltinModule('node:http');
export const https = process.getBuiltinModule('node:https');
