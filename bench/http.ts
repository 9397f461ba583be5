const PATIENCE_MS = 30_000;

export interface HttpLogin {
  /** Such as `http://127.0.0.1:8080`. */
  readonly url: string;
  readonly user: string;
  readonly password: string;
}

export function basic({ user, password }: HttpLogin): string {
  return `Basic ${btoa(`${user}:${password}`)}`;
}

/** Rejects unless the request succeeds. */
export async function ask(
  login: HttpLogin,
  method: string,
  path: string,
  body?: string | URLSearchParams,
): Promise<{ headers: Headers; text: string }> {
  const url = new URL(path, login.url);
  const headers = { authorization: basic(login) };
  const response = await fetch(url, { method, body, headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${url} was answered with ${response.status}: ${text}`);
  return { headers: response.headers, text };
}
