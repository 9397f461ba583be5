export { Authenticator, type LoginSettings } from './authenticator.ts';
export { LoginRefusal } from './login-refusal.ts';
export { hashPassword, isPasswordHash, matchesPassword } from './passwords.ts';
export * from './secret.ts';
